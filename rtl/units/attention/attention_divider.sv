// Divides a beat's numerators by their heads' denominators. Takes denominators and maxima every cycle, and the
// numerators ReciprocalCycles later. Results show four cycles after those.
module attention_divider
  import isa_pkg::WideBits;
  import attention_pkg::*;
  import hardwire_pkg::*;
  import table_pkg::*;
#(
  parameter  int unsigned HeadDim         = 8,
  parameter  int unsigned Heads           = 2,
  parameter  int unsigned NumeratorBits   = 28,
  parameter  int unsigned DenominatorBits = 29,
  parameter  int unsigned MaxRise         = 0,  // How far a sink may have raised `top` above `value_top`.
  localparam int unsigned Lanes           = Heads * HeadDim
) (
  input  logic                                  clk_i,
  input  tops_t [Heads-1:0]                     tops_i,
  input  logic [Heads-1:0][DenominatorBits-1:0] denominators_i,
  input  logic [Lanes-1:0][NumeratorBits-1:0]   numerators_i,
  output wide_t [Lanes-1:0]                     results_o
);

  localparam int unsigned LengthBits = $clog2(DenominatorBits + 1);
  localparam int unsigned ReciprocalBits = $bits(fraction_t) + 1;
  localparam int unsigned ProductBits = NumeratorBits + ReciprocalBits;
  localparam int unsigned Left = 2;
  localparam int unsigned PointShift = 6;  // A reciprocal's 15 fraction bits, less a term's 9 guard bits.
  localparam int unsigned ShiftBits = $clog2(DenominatorBits + PointShift + Left + MaxRise + 1);

  logic [Heads-1:0][DenominatorBits-1:0] denominators_q;
  logic [Heads-1:0][LengthBits-1:0] lengths_d, lengths_q;
  logic [Heads-1:0][ShiftBits-1:0] value_exponents_q, new_shifts_q, shifts;
  fraction_t [Heads-1:0] normalized_q, reciprocals;
  logic [Lanes-1:0][ReciprocalBits-1:0] lane_reciprocals;
  logic [Lanes-1:0][ShiftBits-1:0] lane_shifts;
  logic [Lanes-1:0][ProductBits-1:0] products;
  logic [Lanes-1:0][ProductBits+Left-1:0] rounded_d, rounded_q;
  wide_t [Lanes-1:0] results_d;

  bit_length #(.Lanes(Heads), .Bits(DenominatorBits)) u_length (.value_i(denominators_i), .length_o(lengths_d));

  always_ff @(posedge clk_i) begin
    denominators_q <= denominators_i;
    lengths_q <= lengths_d;
    for (int head = 0; head < Heads; head++) begin
      value_exponents_q[head] <= ShiftBits'(tops_i[head].value_top - tops_i[head].top);
      normalized_q[head] <= fraction_t'({denominators_q[head], 16'b0} >> lengths_q[head]);
      new_shifts_q[head] <= ShiftBits'(lengths_q[head]) + ShiftBits'(PointShift + Left) - value_exponents_q[head];
    end
    rounded_q <= rounded_d;
    results_o <= results_d;
  end

  function_table #(.Kind(TableReciprocal), .Lanes(Heads)) u_reciprocal (
    .clk_i, .argument_i(normalized_q), .value_o(reciprocals)
  );
  // The shift waits for the table and the multiplier.
  delay_line #(.Bits(Heads * ShiftBits), .Cycles(4)) u_shifts (.clk_i, .data_i(new_shifts_q), .data_o(shifts));

  always_comb begin
    for (int i = 0; i < Lanes; i++) begin
      lane_reciprocals[i] = ReciprocalBits'(reciprocals[i/HeadDim]);
      lane_shifts[i] = shifts[i/HeadDim];
    end
  end

  multiplier #(.Lanes(Lanes), .ABits(NumeratorBits), .BBits(ReciprocalBits)) u_multiply (
    .clk_i, .a_i(numerators_i), .b_i(lane_reciprocals), .product_o(products)
  );
  round_shift #(.Lanes(Lanes), .Bits(ProductBits), .ShiftBits(ShiftBits), .Left(Left)) u_round (
    .value_i(products), .shift_i(lane_shifts), .value_o(rounded_d)
  );
  saturate #(.Lanes(Lanes), .InBits(ProductBits + Left), .OutBits(WideBits)) u_clamp (
    .value_i(rounded_q), .value_o(results_d)
  );

endmodule
