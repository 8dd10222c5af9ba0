// The credit counter and the sequence numbers of a port's sending half.
//
// A packet takes a credit to enter the replay buffer, and may go on the wire from the next cycle. Its credit comes back
// only after the far port has accepted it, so that one counter guards both ports' buffers. RetryCycles + 1 cycles after
// a refusal, the sender goes back to the packet that the receiver expects.
module link_sender
  import hardwire_pkg::*;
#(
  parameter  int unsigned Credits     = 4,
  parameter  int unsigned RetryCycles = 3,
  localparam int unsigned SlotBits    = index_bits(Credits),
  localparam int unsigned NumberBits  = SlotBits + 2  // A replay can lag two windows behind the newest packet.
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,

  output logic                  ready_o,
  input  logic                  push_i,
  output logic [SlotBits-1:0]   write_slot_o,

  output logic [SlotBits-1:0]   read_slot_o,  // That of the next cycle's `number_o`.
  output logic                  valid_o,
  input  logic                  wire_ready_i,
  output logic [NumberBits-1:0] number_o,

  input  logic                  credit_i,
  input  logic                  refusal_i,
  input  logic [NumberBits-1:0] expected_i
);

  typedef logic [$clog2(Credits+1)-1:0] credits_t;
  typedef logic [$clog2(RetryCycles+1)-1:0] wait_t;

  credits_t credits_q;
  wait_t wait_q;
  logic [NumberBits-1:0] tail_q, number_d;

  assign ready_o = credits_q != '0;
  assign valid_o = number_o != tail_q && wait_q == '0;
  assign number_d = refusal_i ? expected_i : number_o + NumberBits'(valid_o && wire_ready_i);
  assign write_slot_o = SlotBits'(tail_q);
  assign read_slot_o = SlotBits'(number_d);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      credits_q <= credits_t'(Credits);
      {wait_q, tail_q, number_o} <= '0;
    end else begin
      credits_q <= credits_q + credits_t'(credit_i) - credits_t'(push_i);
      wait_q <= refusal_i ? wait_t'(RetryCycles) : wait_q - wait_t'(wait_q != '0);
      tail_q <= tail_q + NumberBits'(push_i);
      number_o <= number_d;
    end
  end

endmodule
