// The doorbells of docs/registers.md, under any accesses at all. The proofs of the two rings assume these rules.
module host_registers_proof
  import hardwire_pkg::*;
  import hardwire_registers_pkg::*;
(
  input logic        clk_i,
  input logic        rst_ni,
  input logic        access_valid_i,
  input logic        access_write_i,
  input logic [12:0] access_offset_i,
  input logic [31:0] access_data_i,
  input logic        reply_ready_i,
  input logic        busy_i,
  input rom_test_t   test_i,
  input logic        consume_i,  // The card consumes a descriptor, if there is one.
  input logic        produce_i   // The card writes a completion, if there is room.
);

  logic access_ready_o, reply_valid_o, enable_o;
  logic [31:0] reply_data_o;
  logic [15:0] ring_entries_o, submission_tail_o, submission_head_i, completion_tail_i, completion_head_o;
  logic [63:0] submission_address_o, completion_address_o;
  rom_test_t test_o;

  power_on u_power_on (.*);
  host_registers u_dut (.*);

  logic awake_q, enabled_q, consumes, produces, submits;
  logic [15:0] submitted, completed, asked;  // Entries in each ring, and in the first if this doorbell is accepted.
  logic [15:0] completed_q;  // What `completed` comes to if the host does nothing.
  logic [15:0] doorbell_q;
  logic [143:0] setup_q;

  assign submitted = submission_tail_o - submission_head_i;
  assign completed = completion_tail_i - completion_head_o;
  assign asked = access_data_i[15:0] - submission_head_i;
  assign consumes = consume_i && submitted != 0;
  assign produces = produce_i && completed != ring_entries_o;
  assign submits = enable_o && access_valid_i && access_ready_o && access_write_i
      && 32'(access_offset_i) == BarSubmissionTailOffset && submitted <= asked && asked <= ring_entries_o;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {awake_q, enabled_q, submission_head_i, completion_tail_i, completed_q, doorbell_q} <= '0;
    end else begin
      {awake_q, enabled_q} <= {1'b1, enable_o};
      submission_head_i <= enable_o ? submission_head_i + 16'(consumes) : '0;
      completion_tail_i <= enable_o ? completion_tail_i + 16'(produces) : '0;
      completed_q <= enable_o ? completed + 16'(produces) : '0;
      doorbell_q <= !enable_o ? '0 : submits ? access_data_i[15:0] : doorbell_q;
    end
  end

  always_ff @(posedge clk_i) setup_q <= {ring_entries_o, submission_address_o, completion_address_o};

  starts_disabled: assert property (@(posedge clk_i) enable_o |-> awake_q);
  setup_holds: assert property (@(posedge clk_i)
    enabled_q |-> setup_q == {ring_entries_o, submission_address_o, completion_address_o});
  submits_forwards_within_room: assert property (@(posedge clk_i)
    enable_o |-> submission_tail_o == doorbell_q && submitted <= ring_entries_o);
  consumes_what_is_written: assert property (@(posedge clk_i)
    enable_o |-> completed <= completed_q && completed <= ring_entries_o);

  lemma_cleared: assert property (@(posedge clk_i) !enable_o |-> submission_tail_o == 0 && completion_head_o == 0);

  full_ring: cover property (@(posedge clk_i) enable_o && submitted == 16'h8000);

endmodule
