// One bank of the KV cache with its arithmetic: attends to one position a cycle, for all heads. It takes a step every
// cycle, and ignores all but the query unless selected, so a word that was never written is never read. `beat_i` also
// picks the sums to show: the denominators at once, and the numerators sink_cycles + ReciprocalCycles later.
module kv_bank
  import isa_pkg::QueryBits, isa_pkg::ScoreBits;
  import attention_pkg::*;
  import hardwire_pkg::*;
  import score_pkg::*;
#(
  parameter  int unsigned HeadDim         = 8,
  parameter  int unsigned QueryHeads      = 4,
  parameter  int unsigned KvHeads         = 2,
  parameter  int unsigned BeatHeads       = 2,
  parameter  int unsigned KvBits          = 8,
  parameter  int unsigned Rows            = 16,
  parameter  int unsigned Layers          = 2,
  parameter  int unsigned Cap             = 0,
  parameter  int unsigned Sinks           = 0,
  localparam int unsigned Lanes           = BeatHeads * HeadDim,
  localparam int unsigned BeatBits        = index_bits(ceil_div(QueryHeads, BeatHeads)),
  localparam int unsigned RowBits         = index_bits(Rows),
  localparam int unsigned ExponentBits    = exponent_bits(KvBits),
  localparam int unsigned NumeratorBits   = WeightBits + KvBits + $clog2(Rows),
  localparam int unsigned DenominatorBits = TermBits + $clog2(Rows)
) (
  input  logic                                      clk_i,
  input  logic                                      rst_ni,

  input  bank_step_t                                     step_i,
  input  logic                                      selected_i,
  input  logic [index_bits(Layers*Rows)-1:0]        address_i,
  input  logic [RowBits-1:0]                        row_i,
  input  logic [BeatBits-1:0]                       beat_i,
  input  logic [Lanes-1:0][QueryBits-1:0]           mantissas_i,
  input  logic [BeatHeads-1:0][ExponentBits-1:0]    exponents_i,

  output tops_t [QueryHeads-1:0]                    tops_o,
  input  tops_t [QueryHeads-1:0]                    tops_i,  // The maxima over all banks.

  output logic [BeatHeads-1:0][DenominatorBits-1:0] denominators_o,
  output logic [Lanes-1:0][NumeratorBits-1:0]       numerators_o
);

  localparam int unsigned KvBeatHeads = smaller(KvHeads, BeatHeads);

  logic score, weigh, scored, weighed;
  logic [KvBeatHeads*HeadDim-1:0][KvBits-1:0] kv_mantissas;
  logic [KvHeads*HeadDim-1:0][KvBits-1:0] cached;
  logic [KvHeads-1:0][ExponentBits-1:0] key_exponents, value_exponents;
  logic [QueryHeads-1:0][WeightBits+KvBits+$clog2(HeadDim)-1:0] dots;
  score_t [QueryHeads-1:0] new_scores, stored_scores;
  logic [RowBits-1:0] scored_row;
  logic [QueryHeads-1:0][WeightBits-1:0] weights;
  logic [QueryHeads-1:0][DenominatorBits-1:0] denominators;
  logic [QueryHeads*HeadDim-1:0][NumeratorBits-1:0] numerators;
  logic [BeatBits-1:0] numerator_beat;

  assign score = step_i.score && selected_i;
  assign weigh = step_i.weigh && selected_i;

  always_comb for (int i = 0; i < KvBeatHeads * HeadDim; i++) kv_mantissas[i] = mantissas_i[i][KvBits-1:0];

  kv_cache #(
    .HeadDim(HeadDim), .KvHeads(KvHeads), .KvBeatHeads(KvBeatHeads), .KvBits(KvBits), .Words(Layers * Rows),
    .BeatBits(BeatBits)
  ) u_cache (
    .clk_i, .rst_ni, .address_i,
    .write_key_i(step_i.key && selected_i), .write_value_i(step_i.value && selected_i), .beat_i,
    .mantissas_i(kv_mantissas), .exponents_i(exponents_i[KvBeatHeads-1:0]),
    .read_key_i(score), .read_value_i(weigh),
    .mantissas_o(cached), .key_exponents_o(key_exponents), .value_exponents_o(value_exponents)
  );

  kv_multipliers #(
    .HeadDim(HeadDim), .QueryHeads(QueryHeads), .KvHeads(KvHeads), .BeatHeads(BeatHeads), .KvBits(KvBits),
    .NumeratorBits(NumeratorBits), .BeatBits(BeatBits)
  ) u_multipliers (
    .clk_i, .rst_ni, .load_i(step_i.query), .beat_i, .query_i(mantissas_i), .weigh_i(weighed), .weights_i(weights),
    .cached_i(cached), .dots_o(dots), .numerators_o(numerators)
  );

  kv_scores #(
    .HeadDim(HeadDim), .QueryHeads(QueryHeads), .KvHeads(KvHeads), .BeatHeads(BeatHeads), .KvBits(KvBits),
    .BeatBits(BeatBits), .Cap(Cap)
  ) u_scores (
    .clk_i, .rst_ni, .load_i(step_i.query), .beat_i, .query_exponents_i(exponents_i),
    .score_i(score), .key_exponents_i(key_exponents), .value_exponents_i(value_exponents), .dots_i(dots),
    .valid_o(scored), .scores_o(new_scores), .tops_o
  );

  delay_line #(.Bits(RowBits), .Cycles(dot_cycles(HeadDim) + score_cycles(Cap))) u_scored_row (
    .clk_i, .data_i(row_i), .data_o(scored_row)
  );
  sram_macro #(.Bits(QueryHeads * ScoreBits), .Words(Rows)) u_score_store (
    .clk_i, .read_enable_i(weigh), .read_address_i(row_i), .read_data_o(stored_scores),
    .write_enable_i(scored), .write_address_i(scored_row), .write_data_i(new_scores)
  );

  kv_weights #(
    .QueryHeads(QueryHeads), .KvHeads(KvHeads), .ExponentBits(ExponentBits), .DenominatorBits(DenominatorBits)
  ) u_weights (
    .clk_i, .rst_ni, .clear_i(step_i.query),
    .weigh_i(weigh), .scores_i(stored_scores), .value_exponents_i(value_exponents), .tops_i,
    .valid_o(weighed), .weights_o(weights), .denominators_o(denominators)
  );

  beat_select #(.Count(QueryHeads), .Lanes(BeatHeads), .Bits(DenominatorBits), .BeatBits(BeatBits)) u_denominators (
    .beat_i, .values_i(denominators), .values_o(denominators_o)
  );
  delay_line #(.Bits(BeatBits), .Cycles(sink_cycles(Sinks) + ReciprocalCycles)) u_numerator_beat (
    .clk_i, .data_i(beat_i), .data_o(numerator_beat)
  );
  beat_select #(.Count(QueryHeads * HeadDim), .Lanes(Lanes), .Bits(NumeratorBits), .BeatBits(BeatBits)) u_numerators (
    .beat_i(numerator_beat), .values_i(numerators), .values_o(numerators_o)
  );

endmodule
