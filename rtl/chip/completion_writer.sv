// Writes rejections and reports to the completion ring one at a time, while the ring has room. A write is offered a
// cycle after its report is taken, and `interrupt_o` is high for the cycle after the write is taken.
module completion_writer
  import chip_pkg::*;
  import hardwire_registers_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        enable_i,

  input  logic [63:0] ring_address_i,
  input  logic [15:0] ring_entries_i,
  input  logic [15:0] head_i,
  output logic [15:0] tail_o,

  input  logic        rejection_valid_i,
  output logic        rejection_ready_o,
  input  logic [15:0] rejection_slot_i,
  input  logic [2:0]  rejection_fault_i,
  input  logic        report_valid_i,
  output logic        report_ready_o,
  input  report_t     report_i,

  output logic        write_valid_o,
  input  logic        write_ready_i,
  output logic [63:0] write_address_o,
  output completion_t write_data_o,
  output logic        interrupt_o
);

  logic loading, written;
  logic counts_q;  // A write cannot be withdrawn, but one from before the card was disabled must not advance the new ring.
  logic [15:0] entry;

  assign rejection_ready_o = enable_i && !write_valid_o && tail_o - head_i != ring_entries_i;
  assign report_ready_o = rejection_ready_o && !rejection_valid_i;
  assign loading = rejection_ready_o && (rejection_valid_i || report_valid_i);
  assign written = write_valid_o && write_ready_i;
  assign entry = tail_o & (ring_entries_i - 1'b1);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {write_valid_o, interrupt_o, tail_o} <= '0;
    end else begin
      write_valid_o <= loading || (write_valid_o && !write_ready_i);
      interrupt_o <= written;
      tail_o <= enable_i ? tail_o + 16'(written && counts_q) : '0;
    end
  end

  always_ff @(posedge clk_i) begin
    counts_q <= enable_i && (counts_q || loading);
    if (!write_valid_o) begin
      write_address_o <= ring_address_i + 64'(entry) * (64'($bits(completion_t)) / 8);
      write_data_o.phase <= (tail_o & ring_entries_i) == '0;
      write_data_o.outcome <= rejection_valid_i ? 15'(OutcomeRejected) : 15'(report_i.outcome);
      write_data_o.slot <= rejection_valid_i ? rejection_slot_i : 16'(report_i.slot);
      write_data_o.value <= rejection_valid_i ? 32'(rejection_fault_i) : 32'(report_i.id);
    end
  end

endmodule
