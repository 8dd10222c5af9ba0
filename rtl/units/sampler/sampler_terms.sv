// A candidate's share of the probability: term(s, 0) of its logit's distance from the best, at a temperature that came
// at least one cycle earlier. Takes a logit every cycle; its term shows eight cycles later.
module sampler_terms
  import isa_pkg::*;
  import hardwire_pkg::*;
  import score_pkg::*;
(
  input  logic                clk_i,
  input  logic [31:0]         inverse_temperature_i,
  input  logic                best_i,  // This logit is the best.
  input  wide_t               logit_i,
  output logic [TermBits-1:0] term_o
);

  localparam int unsigned GapBits = WideBits + 1;
  localparam int unsigned SlopeBits = 34;

  logic [50:0] exact_slope;
  logic [SlopeBits-1:0] slope_q;
  wide_t best_q, logit_q;
  logic [GapBits-1:0] gap_q;

  multiplier #(.ABits(33), .BBits(18)) u_slope (
    .clk_i, .a_i({1'b0, inverse_temperature_i}), .b_i(log2_e()), .product_o(exact_slope)
  );

  always_ff @(posedge clk_i) begin
    slope_q <= SlopeBits'(exact_slope >> 16) + SlopeBits'(exact_slope[15]);
    logit_q <= logit_i;
    if (best_i) best_q <= logit_i;
    gap_q <= GapBits'(logit_q) - GapBits'(best_q);
  end

  softmax_terms #(.SlopeBits(SlopeBits)) u_terms (.clk_i, .slope_i(slope_q), .gaps_i(gap_q), .terms_o(term_o));

endmodule
