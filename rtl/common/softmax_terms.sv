// term(s, 0) in each lane, where s is a logit's gap below the best times a slope with 16 fraction bits. Takes gaps
// every cycle; terms show six cycles later.
module softmax_terms
  import isa_pkg::*;
  import score_pkg::*;
  import table_pkg::*;
#(
  parameter  int unsigned Lanes     = 1,
  parameter  int unsigned SlopeBits = 18,  // With a sign, which is 0.
  localparam int unsigned GapBits   = WideBits + 1
) (
  input  logic                           clk_i,
  input  logic [SlopeBits-1:0]           slope_i,
  input  logic [Lanes-1:0][GapBits-1:0]  gaps_i,  // None is positive.
  output logic [Lanes-1:0][TermBits-1:0] terms_o
);

  localparam int unsigned PointShift = 20;
  localparam int unsigned ProductBits = GapBits + SlopeBits;
  localparam int unsigned RoundedBits = ProductBits - PointShift;

  logic [Lanes-1:0][ProductBits-1:0] products;
  logic [Lanes-1:0][RoundedBits-1:0] rounded;
  score_t [Lanes-1:0] scores_d, scores_q;
  fraction_t [Lanes-1:0] fractions, powers;
  distance_t [Lanes-1:0] below_d, below;

  multiplier #(.Lanes(Lanes), .ABits(GapBits), .BBits(SlopeBits)) u_scale (
    .clk_i, .a_i(gaps_i), .b_i({Lanes{slope_i}}), .product_o(products)
  );

  always_comb begin
    for (int i = 0; i < Lanes; i++) begin
      rounded[i] = RoundedBits'(products[i] >> PointShift) + RoundedBits'(products[i][PointShift-1]);
      fractions[i] = {1'b0, scores_q[i].fraction, 4'b0};
      below_d[i] = distance(-21'(scores_q[i].whole));
    end
  end

  saturate #(.Lanes(Lanes), .InBits(RoundedBits), .OutBits(ScoreBits)) u_clamp (.value_i(rounded), .value_o(scores_d));
  function_table #(.Kind(TableExp2), .Lanes(Lanes)) u_exp2 (.clk_i, .argument_i(fractions), .value_o(powers));
  delay_line #(.Bits(Lanes * DistanceBits), .Cycles(2)) u_below (.clk_i, .data_i(below_d), .data_o(below));

  always_ff @(posedge clk_i) begin
    scores_q <= scores_d;
    for (int i = 0; i < Lanes; i++) terms_o[i] <= term(powers[i], below[i]);
  end

endmodule
