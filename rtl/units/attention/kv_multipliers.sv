// A bank's multipliers, one for each channel of the query. Each has a register that holds the query in the first pass
// and its head's weight in the second. Dot products show 1 + clog2(HeadDim) cycles after a key. A value comes one
// cycle after its weights, and is in the numerators two cycles later. Loading a query clears them.
module kv_multipliers
  import isa_pkg::*;
  import attention_pkg::*;
#(
  parameter  int unsigned HeadDim       = 8,
  parameter  int unsigned QueryHeads    = 4,
  parameter  int unsigned KvHeads       = 2,
  parameter  int unsigned BeatHeads     = 2,
  parameter  int unsigned KvBits        = 8,
  parameter  int unsigned NumeratorBits = 27,
  parameter  int unsigned BeatBits      = 1,
  localparam int unsigned Channels      = QueryHeads * HeadDim,
  localparam int unsigned ProductBits   = WeightBits + KvBits,  // No operand is the most negative number.
  localparam int unsigned DotBits       = ProductBits + $clog2(HeadDim)
) (
  input  logic                                        clk_i,
  input  logic                                        rst_ni,

  input  logic                                        load_i,
  input  logic [BeatBits-1:0]                         beat_i,
  input  logic [BeatHeads*HeadDim-1:0][QueryBits-1:0] query_i,

  input  logic                                        weigh_i,
  input  logic [QueryHeads-1:0][WeightBits-1:0]       weights_i,

  input  logic [KvHeads*HeadDim-1:0][KvBits-1:0]      cached_i,
  output logic [QueryHeads-1:0][DotBits-1:0]          dots_o,
  output logic [Channels-1:0][NumeratorBits-1:0]      numerators_o
);

  localparam int unsigned Lanes = BeatHeads * HeadDim;
  localparam int unsigned Group = QueryHeads / KvHeads;

  logic [Channels-1:0][QueryBits-1:0] factors_q;
  logic [Channels-1:0][ProductBits-1:0] products_q;
  logic accumulate;

  // The tree takes each head's first product, then each head's second.
  function automatic int unsigned leaf(int unsigned channel);
    return channel % HeadDim * QueryHeads + channel / HeadDim;
  endfunction

  valid_line #(.Cycles(2)) u_accumulate (.clk_i, .rst_ni, .data_i(weigh_i), .data_o(accumulate));

  always_ff @(posedge clk_i) begin
    for (int unsigned i = 0; i < Channels; i++) begin
      if (load_i && beat_i == BeatBits'(i / Lanes)) factors_q[i] <= query_i[i%Lanes];
      else if (weigh_i) factors_q[i] <= QueryBits'(weights_i[i/HeadDim]);

      products_q[leaf(i)] <= ProductBits'(signed'(factors_q[i])) *
          ProductBits'(signed'(cached_i[i/HeadDim/Group*HeadDim+i%HeadDim]));

      if (load_i) numerators_o[i] <= '0;
      else if (accumulate) numerators_o[i] <= numerators_o[i] + NumeratorBits'(signed'(products_q[leaf(i)]));
    end
  end

  fold_tree #(.Terms(HeadDim), .Lanes(QueryHeads), .Bits(ProductBits)) u_dots (
    .clk_i, .terms_i(products_q), .result_o(dots_o)
  );

endmodule
