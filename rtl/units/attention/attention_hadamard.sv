// The Hadamard transform of each head in a beat, with a key's offsets subtracted. Takes a beat every cycle, and results
// show hadamard_cycles later. `key_i` and `offsets_i` come in the cycle before those results; the offsets are 0 for a query.
module attention_hadamard
  import isa_pkg::WideBits;
  import hardwire_pkg::*;
#(
  parameter  int unsigned HeadDim = 8,
  parameter  int unsigned Heads   = 2,
  localparam int unsigned Lanes   = Heads * HeadDim
) (
  input  logic              clk_i,
  input  wide_t [Lanes-1:0] values_i,
  input  logic              key_i,
  input  wide_t [Lanes-1:0] offsets_i,
  output wide_t [Lanes-1:0] values_o
);

  localparam int unsigned Levels = $clog2(HeadDim);
  localparam int unsigned Ranks = ceil_div(Levels, 2);
  localparam int unsigned SumBits = WideBits + Levels + 1;
  localparam int unsigned QueryShift = Levels / 2;
  localparam int unsigned KeyShift = Levels - QueryShift;

  typedef logic signed [SumBits-1:0] sum_t;
  typedef sum_t [Lanes-1:0] row_t;

  row_t extended, centered;
  row_t [Ranks-1:0] sums_q;
  wide_t [Lanes-1:0] values_d;

  function automatic row_t butterflies(row_t row, int unsigned level);
    row_t sums;
    if (level >= Levels) return row;
    for (int unsigned i = 0; i < Lanes; i++) sums[i] = i[level] ? row[i^(1<<level)] - row[i] : row[i] + row[i^(1<<level)];
    return sums;
  endfunction

  function automatic sum_t round(sum_t sum, int unsigned shift);
    return (sum + sum_t'((1 << shift) >> 1)) >>> shift;
  endfunction

  function automatic sum_t extend(logic signed [WideBits-1:0] value);
    return SumBits'(value);
  endfunction

  always_comb begin
    for (int i = 0; i < Lanes; i++) begin
      extended[i] = extend(values_i[i]);
      centered[i] = (key_i ? round(sums_q[Ranks-1][i], KeyShift) : round(sums_q[Ranks-1][i], QueryShift)) -
          extend(offsets_i[i]);
    end
  end

  saturate #(.Lanes(Lanes), .InBits(SumBits)) u_saturate (.value_i(centered), .value_o(values_d));

  always_ff @(posedge clk_i) begin
    sums_q[0] <= butterflies(butterflies(extended, 0), 1);
    for (int unsigned rank = 1; rank < Ranks; rank++) begin
      sums_q[rank] <= butterflies(butterflies(sums_q[rank-1], 2 * rank), 2 * rank + 1);
    end
    values_o <= values_d;
  end

endmodule
