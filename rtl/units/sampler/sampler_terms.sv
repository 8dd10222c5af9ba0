// A candidate's share of the probability: term(s, 0) of its logit's distance from the best, at a temperature that came
// at least one cycle earlier. Takes a logit every cycle; its term shows eight cycles later.
module sampler_terms
  import isa_pkg::*;
  import hardwire_pkg::*;
  import score_pkg::*;
  import table_pkg::*;
(
  input  logic                clk_i,
  input  logic [31:0]         inverse_temperature_i,
  input  logic                best_i,  // This logit is the best.
  input  wide_t               logit_i,
  output logic [TermBits-1:0] term_o
);

  localparam logic [17:0] Log2E = 18'd94548;
  localparam int unsigned GapBits = WideBits + 1;
  localparam int unsigned SlopeBits = 34;
  localparam int unsigned PointShift = 20;
  localparam int unsigned ProductBits = GapBits + SlopeBits;
  localparam int unsigned RoundedBits = ProductBits - PointShift;

  logic [50:0] exact_slope;
  logic [SlopeBits-1:0] slope_q;
  wide_t best_q, logit_q;
  logic [GapBits-1:0] gap_q;
  logic [ProductBits-1:0] product;
  logic [RoundedBits-1:0] rounded;
  score_t score_d, score_q;
  fraction_t power;
  distance_t below;

  multiplier #(.ABits(33), .BBits(18)) u_slope (
    .clk_i, .a_i({1'b0, inverse_temperature_i}), .b_i(Log2E), .product_o(exact_slope)
  );

  always_ff @(posedge clk_i) begin
    slope_q <= SlopeBits'(exact_slope >> 16) + SlopeBits'(exact_slope[15]);
    logit_q <= logit_i;
    if (best_i) best_q <= logit_i;
    gap_q <= GapBits'(logit_q) - GapBits'(best_q);
    score_q <= score_d;
    term_o <= term(power, below);
  end

  multiplier #(.ABits(GapBits), .BBits(SlopeBits)) u_scale (.clk_i, .a_i(gap_q), .b_i(slope_q), .product_o(product));

  assign rounded = RoundedBits'(product >> PointShift) + RoundedBits'(product[PointShift-1]);

  saturate #(.InBits(RoundedBits), .OutBits(ScoreBits)) u_clamp (.value_i(rounded), .value_o(score_d));

  function_table #(.Kind(TableExp2)) u_exp2 (.clk_i, .argument_i({1'b0, score_q.fraction, 4'b0}), .value_o(power));
  delay_line #(.Bits(DistanceBits), .Cycles(2)) u_below (
    .clk_i, .data_i(distance(-21'(score_q.whole))), .data_o(below)
  );

endmodule
