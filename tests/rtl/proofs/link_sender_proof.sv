// A port's sender and the far port's receiver, over a wire that may damage any packet, and a sideband that may not.
// Pieces are numbered as they are pushed, and `slots_q` stands for the replay buffer's contents.
module link_sender_proof
  import hardwire_pkg::*;
#(
  parameter int unsigned Credits     = 2,
  parameter int unsigned RetryCycles = 1,
  parameter int unsigned WireCycles  = 1   // Each way.
) (
  input logic clk_i,
  input logic rst_ni,
  input logic offer_i,
  input logic wire_ready_i,
  input logic damage_i,
  input logic read_i,
  input logic [index_bits(Credits)+1:0] garbage_i  // The number that a damaged packet shows.
);

  localparam int unsigned SlotBits = index_bits(Credits);

  typedef logic [SlotBits+1:0] number_t;
  typedef logic [SlotBits+2:0] piece_t;  // Wider than a sequence number, so that an alias shows.

  logic ready_o, push_i, valid_o, credit_i, refusal_i, arrives, damaged, accept, pop, credit, refusal;
  logic [SlotBits-1:0] write_slot_o, read_slot_o, read_slot_q;
  number_t number_o, expected_i, number, expected;
  piece_t pushed_q, accepted_q, popped_q, returned_q, piece;
  piece_t [2**SlotBits-1:0] slots_q;
  logic [$clog2(2*WireCycles+RetryCycles+3):0] silent_q;

  power_on u_power_on (.*);
  link_sender #(.Credits(Credits), .RetryCycles(RetryCycles)) u_dut (.*);
  link_receiver #(.NumberBits($bits(number_t))) u_receiver (
    .clk_i, .rst_ni, .valid_i(arrives), .intact_i(!damaged), .number_i(damaged ? garbage_i : number), .accept_o(accept),
    .pop_i(pop), .credit_o(credit), .refusal_o(refusal), .expected_o(expected)
  );
  valid_line #(.Bits(2 + $bits({number, piece})), .Cycles(WireCycles)) u_wire (
    .clk_i, .rst_ni, .data_i({valid_o && wire_ready_i, damage_i, number_o, slots_q[read_slot_q]}),
    .data_o({arrives, damaged, number, piece})
  );
  valid_line #(.Bits(2 + $bits(expected)), .Cycles(WireCycles)) u_sideband (
    .clk_i, .rst_ni, .data_i({credit, refusal, expected}), .data_o({credit_i, refusal_i, expected_i})
  );

  assign push_i = offer_i && ready_o;
  assign pop = read_i && accepted_q != popped_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {pushed_q, accepted_q, popped_q, returned_q, slots_q, read_slot_q, silent_q} <= '0;
    end else begin
      pushed_q <= pushed_q + piece_t'(push_i);
      accepted_q <= accepted_q + piece_t'(accept);
      popped_q <= popped_q + piece_t'(pop);
      returned_q <= returned_q + piece_t'(credit_i);
      if (push_i) slots_q[write_slot_o] <= pushed_q;
      read_slot_q <= read_slot_o;
      silent_q <= valid_o || pushed_q == accepted_q ? '0 : silent_q + 1'b1;
    end
  end

  ready_while_it_has_credit: assert property (@(posedge clk_i) ready_o == (pushed_q - returned_q != piece_t'(Credits)));
  receiver_has_room: assert property (@(posedge clk_i) accepted_q - popped_q <= piece_t'(Credits));
  accepts_each_piece_once_in_order: assert property (@(posedge clk_i) accept |-> piece == accepted_q);
  sends_only_what_it_has: assert property (@(posedge clk_i) accept |-> accepted_q != pushed_q);
  retries_in_time: assert property (@(posedge clk_i) 32'(silent_q) <= 2 * WireCycles + RetryCycles + 1);

  lemma_numbers: assert property (@(posedge clk_i)
    u_dut.tail_q == number_t'(pushed_q) && expected == number_t'(accepted_q) &&
    piece_t'(u_dut.credits_q) + pushed_q - returned_q == piece_t'(Credits));

  drops_a_packet_behind_a_damaged_one: cover property (@(posedge clk_i)
    Credits == 1 || (arrives && !damaged && !accept));
  wraps_with_a_full_buffer: cover property (@(posedge clk_i)
    accepted_q[SlotBits+2] && accepted_q - popped_q == piece_t'(Credits));
  waits_the_longest: cover property (@(posedge clk_i) 32'(silent_q) == 2 * WireCycles + RetryCycles + 1);

endmodule
