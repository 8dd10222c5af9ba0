// The submission ring of docs/registers.md, with its real 16-bit counters and every size of ring, and the count of
// words that a read still owes. Host memory may hold anything, and may refuse any word.
module submission_reader_proof
  import isa_pkg::*;
  import chip_pkg::*;
(
  input logic        clk_i,
  input logic        rst_ni,
  input logic        enable_i,
  input logic [63:0] address_i,
  input logic [3:0]  log2_entries_i,
  input logic [15:0] tail_i,
  input logic        read_ready_i,
  input logic        answer_valid_i,
  input logic        answer_refused_i,
  input logic [31:0] answer_data_i,
  input logic [1:0]  taken_i,
  input logic        takes_page_i,
  input count_t      pages_i,
  input logic        rejection_ready_i
);

  logic busy_o, read_valid_o, page_write_o, prompt_write_o, begin_o, add_page_o, cancel_o, rejection_valid_o;
  logic [2:0] rejection_fault_o;
  logic [3:0] log2_entries_q;
  logic [15:0] ring_entries_i, head_o, slot_o;
  logic [63:0] ring_address_i, read_address_o;
  count_t read_words_o;
  payload_t payload_o;
  job_t job_o;

  card_enable u_enable (.*);
  submission_reader u_dut (.*);

  logic offered_q, enabled_q, acted_q, held_q;  // The last says that the descriptor at the head has been asked for.
  logic asks, acts, advanced, fetches;
  logic [15:0] head_q, tail_q;
  count_t owed_q, owed;

  assign ring_entries_i = 16'd1 << log2_entries_q;
  assign asks = read_valid_o && !offered_q;
  assign acts = begin_o || cancel_o || add_page_o || (enable_i && rejection_valid_o && rejection_ready_i);
  assign advanced = enabled_q && head_o != head_q;
  assign fetches = asks && !held_q;
  assign owed = asks ? read_words_o : owed_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {offered_q, enabled_q, acted_q, held_q, head_q, tail_q, owed_q} <= '0;
    end else begin
      offered_q <= read_valid_o && !read_ready_i;
      enabled_q <= enable_i;
      acted_q <= acts;
      held_q <= enable_i && (asks || held_q) && !advanced;
      head_q <= head_o;
      tail_q <= enable_i ? tail_i : '0;
      owed_q <= owed - count_t'(answer_valid_i);
    end
  end

  always_ff @(posedge clk_i) if (!enable_i) {ring_address_i, log2_entries_q} <= {address_i, log2_entries_i};

  answers_a_read: assume property (@(posedge clk_i) answer_valid_i |-> owed_q != 0 && !read_valid_o);
  // host_registers refuses a doorbell that moves backwards.
  never_withdraws: assume property (@(posedge clk_i) enable_i && tail_q != head_o |-> tail_i != head_o);

  counts_owed_words: assert property (@(posedge clk_i) busy_o == (owed != 0) && !(asks && owed_q != 0));
  fetches_the_head: assert property (@(posedge clk_i) fetches |-> read_words_o == 16
    && read_address_o == ring_address_i + {42'b0, head_o & ~(16'hffff << log2_entries_q), 6'b0});
  never_underruns: assert property (@(posedge clk_i) fetches || (held_q && !advanced) |-> head_o != tail_q);
  advances_once: assert property (@(posedge clk_i)
    advanced || acted_q |-> held_q && head_o == head_q + 1'b1);

  lemma_owed: assert property (@(posedge clk_i) u_dut.due_q == owed && (!read_valid_o || owed != 0));
  lemma_held: assert property (@(posedge clk_i) (u_dut.step_q != 0) == (fetches || (held_q && !advanced)));

  begins_a_request: cover property (@(posedge clk_i) begin_o);

endmodule
