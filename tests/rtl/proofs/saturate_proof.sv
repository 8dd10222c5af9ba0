// clamp(x, m) of docs/arithmetic.md, as comparisons.
module saturate_proof #(
  parameter int unsigned Lanes   = 1,
  parameter int unsigned InBits  = 37,
  parameter int unsigned OutBits = 36
) (
  input logic                         clk_i,
  input logic [Lanes-1:0][InBits-1:0] value_i
);

  typedef logic signed [InBits:0] exact_t;

  localparam exact_t Limit = (exact_t'(1) << (OutBits - 1)) - 1;

  logic [Lanes-1:0][OutBits-1:0] value_o;

  saturate #(.Lanes(Lanes), .InBits(InBits), .OutBits(OutBits)) u_dut (.*);

  for (genvar lane = 0; lane < Lanes; lane++) begin : g_lane
    exact_t x, y;
    assign x = exact_t'(signed'(value_i[lane]));
    assign y = exact_t'(signed'(value_o[lane]));

    keeps_the_range: assert property (@(posedge clk_i) -Limit <= x && x <= Limit |-> y == x);
    clamps_the_rest: assert property (@(posedge clk_i) x < -Limit || x > Limit |-> y == (x < 0 ? -Limit : Limit));

    out_of_range: cover property (@(posedge clk_i) x < -Limit);
  end

endmodule
