// The completion ring of docs/registers.md, with its real 16-bit counters and every size of ring. Each rejection or
// report that is taken is written once, to the next entry, and never over an entry that the host has not consumed.
module completion_writer_proof
  import chip_pkg::*;
  import hardwire_registers_pkg::*;
(
  input logic        clk_i,
  input logic        rst_ni,
  input logic        enable_i,
  input logic [63:0] address_i,
  input logic [3:0]  log2_entries_i,
  input logic [15:0] head_i,
  input logic        rejection_valid_i,
  input logic [15:0] rejection_slot_i,
  input logic [2:0]  rejection_fault_i,
  input logic        report_valid_i,
  input report_t     report_i,
  input logic        write_ready_i
);

  logic rejection_ready_o, report_ready_o, write_valid_o, interrupt_o;
  logic [3:0] log2_entries_q;
  logic [15:0] ring_entries_i, tail_o;
  logic [63:0] ring_address_i, write_address_o;
  completion_t write_data_o;

  card_enable u_enable (.*);
  completion_writer u_dut (.*);

  logic rejects, reports, written, holding_q, stale_q, written_q;
  logic [15:0] tail_q, head_q;
  logic [63:0] address_q;
  completion_t completion_q;

  assign ring_entries_i = 16'd1 << log2_entries_q;
  assign rejects = rejection_valid_i && rejection_ready_o;
  assign reports = report_valid_i && report_ready_o;
  assign written = write_valid_o && write_ready_i;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {holding_q, written_q, tail_q, head_q} <= '0;
    end else begin
      holding_q <= rejects || reports || (holding_q && !write_ready_i);
      written_q <= written;
      tail_q <= !enable_i ? '0 : written && !stale_q ? tail_q + 1'b1 : tail_q;
      head_q <= enable_i ? head_i : '0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!enable_i) {ring_address_i, log2_entries_q} <= {address_i, log2_entries_i};
    stale_q <= !enable_i || (stale_q && !(rejects || reports));  // The write is for the ring before a disable.
    if (rejects || reports) begin
      address_q <= ring_address_i + {45'b0, tail_q & ~(16'hffff << log2_entries_q), 3'b0};
      completion_q <= rejects
          ? {!tail_q[log2_entries_q], 15'(OutcomeRejected), rejection_slot_i, 32'(rejection_fault_i)}
          : {!tail_q[log2_entries_q], 15'(report_i.outcome), 16'(report_i.slot), 32'(report_i.id)};
    end
  end

  // host_registers refuses any other doorbell.
  consumes_what_is_written: assume property (@(posedge clk_i) enable_i |-> tail_q - head_i <= tail_q - head_q);

  one_grant: assert property (@(posedge clk_i) reports |-> !rejection_valid_i);
  work_conserving: assert property (@(posedge clk_i) rejection_valid_i || report_valid_i
    |-> (rejects || reports) == (enable_i && !holding_q && tail_q - head_i != ring_entries_i));
  never_overruns: assert property (@(posedge clk_i)
    {1'b0, tail_q - head_q} + 17'(holding_q && !stale_q) <= 17'(ring_entries_i));
  counts_each_write: assert property (@(posedge clk_i) tail_o == tail_q && interrupt_o == written_q);
  writes_what_it_took: assert property (@(posedge clk_i)
    write_valid_o == holding_q && (!holding_q || {write_address_o, write_data_o} == {address_q, completion_q}));

  lemma_stale: assert property (@(posedge clk_i) holding_q |-> u_dut.counts_q != stale_q);

  second_pass: cover property (@(posedge clk_i) written && !write_data_o.phase && log2_entries_q == 1);
  write_outlives_disable: cover property (@(posedge clk_i) written && stale_q && enable_i);

endmodule
