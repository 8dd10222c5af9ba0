// The share of docs/host.md, by division: the running requests and the last wave's remainder, over the stages, but at
// least 1. The credit counter must agree, so it neither overflows nor underflows, and loses no remainder.
module wave_share_proof #(
  parameter int unsigned Slots  = 2,
  parameter int unsigned Stages = 1
) (
  input logic             clk_i,
  input logic             rst_ni,
  input logic             start_i,
  input logic [Slots-1:0] running_i,
  input logic             decode_i
);

  typedef logic [$clog2(Slots+Stages):0] number_t;

  logic last_o;
  number_t earned, remainder_q, left_q;  // The decode tokens that the wave may still take.

  power_on u_power_on (.*);
  wave_share #(.Slots(Slots), .Stages(Stages)) u_dut (.*);

  assign earned = remainder_q + number_t'($countones(running_i));

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) {remainder_q, left_q} <= '0;
    else if (start_i) {remainder_q, left_q} <= {earned % number_t'(Stages), earned / number_t'(Stages)};
    else if (decode_i && left_q != 0) left_q <= left_q - 1'b1;
  end

  exact_share: assert property (@(posedge clk_i) last_o == (left_q <= 1));

  largest_share: cover property (@(posedge clk_i) left_q == number_t'((Slots + Stages - 1) / Stages));

endmodule
