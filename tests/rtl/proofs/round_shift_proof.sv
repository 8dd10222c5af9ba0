// round(x, n) of docs/arithmetic.md, by its error: the result is the nearest integer, and a half rounds up.
module round_shift_proof #(
  parameter int unsigned Lanes     = 1,
  parameter int unsigned Bits      = 36,
  parameter int unsigned ShiftBits = 6,
  parameter int unsigned Left      = 0
) (
  input logic                            clk_i,
  input logic [Lanes-1:0][Bits-1:0]      value_i,
  input logic [Lanes-1:0][ShiftBits-1:0] shift_i
);

  typedef logic signed [Bits+Left+2**ShiftBits+1:0] exact_t;

  logic [Lanes-1:0][Bits+Left-1:0] value_o;

  round_shift #(.Lanes(Lanes), .Bits(Bits), .ShiftBits(ShiftBits), .Left(Left)) u_dut (.*);

  for (genvar lane = 0; lane < Lanes; lane++) begin : g_lane
    exact_t x, y, half;  // The operand, the result and half a step of the result, all on one scale.
    assign x = exact_t'(signed'(value_i[lane])) << Left << 1;
    assign y = exact_t'(signed'(value_o[lane])) << shift_i[lane] << 1;
    assign half = exact_t'(1) << shift_i[lane];

    rounds_to_nearest: assert property (@(posedge clk_i) y - half <= x && x < y + half);

    negative_tie: cover property (@(posedge clk_i) x < 0 && x == y - half);
  end

endmodule
