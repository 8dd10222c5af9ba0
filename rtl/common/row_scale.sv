// sat(round(sum * multiplier, shift) + bias) in each lane: how a matrix row's sum becomes a wide value. Takes all
// operands together, every cycle; values show four cycles later.
module row_scale
  import isa_pkg::*;
#(
  parameter int unsigned Lanes = 1,
  parameter int unsigned SumBits = 53,  // At least 22.
  parameter int unsigned MaxDigitBits = 6  // The multiplier's.
) (
  input  logic                                 clk_i,
  input  logic [Lanes-1:0][SumBits-1:0]        sum_i,
  input  logic [Lanes-1:0][MultiplierBits-1:0] multiplier_i,
  input  logic [Lanes-1:0][ShiftBits-1:0]      shift_i,
  input  logic [Lanes-1:0][WideBits-1:0]       bias_i,
  output logic [Lanes-1:0][WideBits-1:0]       value_o
);

  // No product comes near the ends of this range, so a bias cannot overflow it.
  localparam int unsigned Bits = SumBits + MultiplierBits;

  logic [1:0][Lanes-1:0][ShiftBits-1:0] shift_q;
  logic [2:0][Lanes-1:0][WideBits-1:0] bias_q;
  logic [Lanes-1:0][Bits-1:0] product, rounded_d, rounded_q, biased;
  logic [Lanes-1:0][WideBits-1:0] value_d;

  multiplier #(.Lanes(Lanes), .ABits(SumBits), .BBits(MultiplierBits), .MaxDigitBits(MaxDigitBits)) u_multiply (
    .clk_i, .a_i(sum_i), .b_i(multiplier_i), .product_o(product)
  );
  round_shift #(.Lanes(Lanes), .Bits(Bits), .ShiftBits(ShiftBits)) u_round (
    .value_i(product), .shift_i(shift_q[1]), .value_o(rounded_d)
  );
  always_comb for (int i = 0; i < Lanes; i++) biased[i] = rounded_q[i] + Bits'(signed'(bias_q[2][i]));
  saturate #(.Lanes(Lanes), .InBits(Bits), .OutBits(WideBits)) u_saturate (.value_i(biased), .value_o(value_d));

  always_ff @(posedge clk_i) begin
    shift_q <= {shift_q[0], shift_i};
    bias_q <= {bias_q[1:0], bias_i};
    rounded_q <= rounded_d;
    value_o <= value_d;
  end

endmodule
