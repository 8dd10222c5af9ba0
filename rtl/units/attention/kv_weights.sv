// A bank's second pass: turns scores into weights, and sums each head's denominator. Counting from a row's weigh step,
// its scores and exponents come after one cycle, the maxima of all banks are needed after two, and the weights show
// after WeightCycles. The row is in the denominators one cycle later.
module kv_weights
  import attention_pkg::*;
  import score_pkg::*;
  import table_pkg::*;
#(
  parameter int unsigned QueryHeads      = 4,
  parameter int unsigned KvHeads         = 2,
  parameter int unsigned ExponentBits    = 5,
  parameter int unsigned DenominatorBits = 28
) (
  input  logic                                       clk_i,
  input  logic                                       rst_ni,
  input  logic                                       clear_i,

  input  logic                                       weigh_i,
  input  score_t [QueryHeads-1:0]                    scores_i,
  input  logic [KvHeads-1:0][ExponentBits-1:0]       value_exponents_i,
  input  tops_t [QueryHeads-1:0]                     tops_i,

  output logic                                       valid_o,
  output logic [QueryHeads-1:0][WeightBits-1:0]      weights_o,
  output logic [QueryHeads-1:0][DenominatorBits-1:0] denominators_o
);

  localparam int unsigned Group = QueryHeads / KvHeads;

  fraction_t [QueryHeads-1:0] fractions, powers;
  tops_t [QueryHeads-1:0] own_q;
  distance_t [QueryHeads-1:0] below_top_q, below_value_top_q;
  logic [QueryHeads-1:0][TermBits-1:0] terms_q;

  valid_line #(.Cycles(WeightCycles)) u_valid (.clk_i, .rst_ni, .data_i(weigh_i), .data_o(valid_o));

  always_comb for (int head = 0; head < QueryHeads; head++) fractions[head] = {1'b0, scores_i[head].fraction, 4'b0};

  function_table #(.Kind(TableExp2), .Lanes(QueryHeads)) u_exp2 (.clk_i, .argument_i(fractions), .value_o(powers));

  always_ff @(posedge clk_i) begin
    for (int unsigned head = 0; head < QueryHeads; head++) begin
      own_q[head] <= {
        whole_top(scores_i[head].whole) + top_t'(value_exponents_i[head/Group]), whole_top(scores_i[head].whole)
      };

      below_top_q[head] <= distance(tops_i[head].top - own_q[head].top);
      below_value_top_q[head] <= distance(tops_i[head].value_top - own_q[head].value_top);

      terms_q[head] <= term(powers[head], below_top_q[head]);
      weights_o[head] <= WeightBits'(diminish(TermBits'(WeightBits'(powers[head] >> 1)), below_value_top_q[head]));

      if (clear_i) denominators_o[head] <= '0;
      else if (valid_o) denominators_o[head] <= denominators_o[head] + DenominatorBits'(terms_q[head]);
    end
  end

endmodule
