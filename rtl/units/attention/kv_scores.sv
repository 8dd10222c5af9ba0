// A bank's first pass: turns dot products into scores, and keeps each head's maxima. Counting from a row's score step,
// its exponents come after one cycle and its dot products after dot_cycles. Scores show score_cycles after those, and
// are in the maxima one cycle later. Loading a query clears the maxima.
module kv_scores
  import isa_pkg::ScoreBits;
  import attention_pkg::*;
  import score_pkg::*;
#(
  parameter  int unsigned HeadDim      = 8,
  parameter  int unsigned QueryHeads   = 4,
  parameter  int unsigned KvHeads      = 2,
  parameter  int unsigned BeatHeads    = 2,
  parameter  int unsigned KvBits       = 8,
  parameter  int unsigned BeatBits     = 1,
  parameter  int unsigned Cap          = 0,
  localparam int unsigned ExponentBits = exponent_bits(KvBits),
  localparam int unsigned DotBits      = WeightBits + KvBits + $clog2(HeadDim)
) (
  input  logic                                   clk_i,
  input  logic                                   rst_ni,

  input  logic                                   load_i,
  input  logic [BeatBits-1:0]                    beat_i,
  input  logic [BeatHeads-1:0][ExponentBits-1:0] query_exponents_i,

  input  logic                                   score_i,
  input  logic [KvHeads-1:0][ExponentBits-1:0]   key_exponents_i,
  input  logic [KvHeads-1:0][ExponentBits-1:0]   value_exponents_i,
  input  logic [QueryHeads-1:0][DotBits-1:0]     dots_i,

  output logic                                   valid_o,
  output score_t [QueryHeads-1:0]                scores_o,
  output tops_t [QueryHeads-1:0]                 tops_o
);

  localparam int unsigned Group = QueryHeads / KvHeads;
  localparam int unsigned DotCycles = dot_cycles(HeadDim);
  localparam int unsigned ScoreCycles = score_cycles(Cap);
  localparam int unsigned Left = isa_pkg::WideBits - KvBits;  // The highest exponent of a key.
  localparam int unsigned PointShift = 2 * isa_pkg::WideFractionBits - isa_pkg::ScoreFractionBits;
  localparam int unsigned ShiftBits = $clog2(PointShift + Left + 1);
  localparam top_t Lowest = top_t'(1) << (TopBits - 1);

  logic [QueryHeads-1:0][ExponentBits-1:0] query_exponents_q;
  logic [KvHeads-1:0][ExponentBits-1:0] key_exponents, value_exponents;
  logic [QueryHeads-1:0][ShiftBits-1:0] shifts_q;
  logic [QueryHeads-1:0][DotBits+Left-1:0] rounded_d, rounded_q;
  score_t [QueryHeads-1:0] scores_d, scores_q;

  function automatic top_t higher(top_t a, top_t b);
    return a > b ? a : b;
  endfunction

  valid_line #(.Cycles(DotCycles + ScoreCycles)) u_valid (.clk_i, .rst_ni, .data_i(score_i), .data_o(valid_o));
  delay_line #(.Bits(KvHeads * ExponentBits), .Cycles(DotCycles - 2)) u_key_exponents (
    .clk_i, .data_i(key_exponents_i), .data_o(key_exponents)
  );
  delay_line #(.Bits(KvHeads * ExponentBits), .Cycles(DotCycles + ScoreCycles - 1)) u_value_exponents (
    .clk_i, .data_i(value_exponents_i), .data_o(value_exponents)
  );

  round_shift #(.Lanes(QueryHeads), .Bits(DotBits), .ShiftBits(ShiftBits), .Left(Left)) u_round (
    .value_i(dots_i), .shift_i(shifts_q), .value_o(rounded_d)
  );
  saturate #(.Lanes(QueryHeads), .InBits(DotBits + Left), .OutBits(ScoreBits)) u_clamp (
    .value_i(rounded_q), .value_o(scores_d)
  );
  soft_cap #(.Lanes(QueryHeads), .Bits(ScoreBits), .Limit(Cap)) u_cap (.clk_i, .value_i(scores_q), .value_o(scores_o));

  always_ff @(posedge clk_i) begin
    rounded_q <= rounded_d;
    scores_q <= scores_d;
    for (int unsigned head = 0; head < QueryHeads; head++) begin
      if (load_i && beat_i == BeatBits'(head / BeatHeads)) query_exponents_q[head] <= query_exponents_i[head%BeatHeads];

      shifts_q[head] <= ShiftBits'(PointShift + Left) - ShiftBits'(query_exponents_q[head]) -
          ShiftBits'(key_exponents[head/Group]);

      if (load_i) begin
        tops_o[head] <= {Lowest, Lowest};
      end else if (valid_o) begin
        tops_o[head] <= {
          higher(tops_o[head].value_top, whole_top(scores_o[head].whole) + top_t'(value_exponents[head/Group])),
          higher(tops_o[head].top, whole_top(scores_o[head].whole))
        };
      end
    end
  end

endmodule
