// Gives each head in a beat its exponent: a query's mantissas have 16 bits, and a key's or value's KvBits, in the low
// bits of their lanes. Takes a beat every cycle; results show two cycles later, when `query_i` picks the width.
module attention_quantizer
  import isa_pkg::QueryBits;
  import attention_pkg::*;
  import hardwire_pkg::*;
#(
  parameter  int unsigned HeadDim      = 8,
  parameter  int unsigned BeatHeads    = 4,
  parameter  int unsigned KvBeatHeads  = 2,
  parameter  int unsigned KvBits       = 8,
  parameter  int unsigned Clips        = 1,  // Of keys and values, as in share.
  localparam int unsigned Lanes        = BeatHeads * HeadDim,
  localparam int unsigned ExponentBits = exponent_bits(KvBits)
) (
  input  logic                                   clk_i,
  input  wide_t [Lanes-1:0]                      values_i,
  input  logic                                   query_i,
  output logic [Lanes-1:0][QueryBits-1:0]        mantissas_o,
  output logic [BeatHeads-1:0][ExponentBits-1:0] exponents_o
);

  localparam int unsigned KvLanes = KvBeatHeads * HeadDim;

  logic [Lanes-1:0][QueryBits-1:0] query_mantissas;
  logic [BeatHeads-1:0][QueryExponentBits-1:0] query_exponents;
  logic [KvLanes-1:0][KvBits-1:0] kv_mantissas;
  logic [KvBeatHeads-1:0][ExponentBits-1:0] kv_exponents;

  share #(.Groups(BeatHeads), .Size(HeadDim), .Bits(QueryBits)) u_query (
    .clk_i, .value_i(values_i), .mantissa_o(query_mantissas), .exponent_o(query_exponents)
  );
  share #(.Groups(KvBeatHeads), .Size(HeadDim), .Bits(KvBits), .Clips(Clips)) u_kv (
    .clk_i, .value_i(values_i[KvLanes-1:0]), .mantissa_o(kv_mantissas), .exponent_o(kv_exponents)
  );

  always_comb begin
    mantissas_o = query_mantissas;
    for (int head = 0; head < BeatHeads; head++) exponents_o[head] = ExponentBits'(query_exponents[head]);
    if (!query_i) begin
      for (int i = 0; i < KvLanes; i++) mantissas_o[i][KvBits-1:0] = kv_mantissas[i];
      exponents_o[KvBeatHeads-1:0] = kv_exponents;
    end
  end

endmodule
