// share(x, Bits) on each of Groups runs of Size wide values: signed mantissas, and one exponent for the run. Takes
// values every cycle; results show two cycles later.
module share
  import isa_pkg::BlockSize, isa_pkg::WideBits;
  import hardwire_pkg::*;
#(
  parameter int unsigned Groups = 1,
  parameter int unsigned Size = BlockSize,
  parameter int unsigned Bits = 8,
  parameter int unsigned Clips = 0,  // 1 clamps a value that is less than two steps beyond the mantissas' range.
  localparam int unsigned MaxExponent = WideBits - Bits,
  localparam int unsigned ExponentBits = $clog2(MaxExponent + 1)
) (
  input  logic                                clk_i,
  input  wide_t [Groups*Size-1:0]             value_i,
  output logic [Groups*Size-1:0][Bits-1:0]    mantissa_o,
  output logic [Groups-1:0][ExponentBits-1:0] exponent_o
);

  localparam int unsigned Lanes = Groups * Size;
  localparam int unsigned RoundedBits = Bits + 1 + Clips;

  wide_t [Lanes-1:0] value_q;
  logic [Groups-1:0][MaxExponent-1:0] excess;  // The bits that some magnitude has above a mantissa's.
  logic [Groups-1:0][ExponentBits-1:0] exponent_d, exponent_q;
  logic [Lanes-1:0][RoundedBits-1:0] rounded;
  logic [Lanes-1:0][Bits-1:0] mantissa_d;

  // With Clips, a leading one counts as a place lower unless one of the next Bits - 2 bits is set.
  function automatic logic [MaxExponent-1:0] excess_of(wide_t value);
    logic [WideBits-1:0] magnitude = value[WideBits-1] ? -value : value;
    logic [WideBits-1:0] followed = '0;
    for (int place = 1; place <= Bits - 2; place++) followed |= magnitude << place;
    return MaxExponent'((Clips != 0 ? magnitude & followed | magnitude >> 1 : magnitude) >> (Bits - 1));
  endfunction

  function automatic logic [RoundedBits-1:0] round(wide_t value, logic [ExponentBits-1:0] exponent);
    logic [RoundedBits-1:0] halves = RoundedBits'(signed'({value, 1'b0}) >>> exponent);
    return {halves[RoundedBits-1], halves[RoundedBits-1:1]} + RoundedBits'(halves[0]);
  endfunction

  // Each step joins the two oldest entries of a queue, which makes a balanced tree.
  always_comb begin
    for (int group = 0; group < Groups; group++) begin
      logic [MaxExponent-1:0] queue[2*Size-1];
      for (int i = 0; i < Size; i++) queue[i] = excess_of(value_i[group*Size+i]);
      for (int step = 0; step < Size - 1; step++) queue[Size+step] = queue[2*step] | queue[2*step+1];
      excess[group] = queue[2*Size-2];
    end
  end

  bit_length #(.Lanes(Groups), .Bits(MaxExponent)) u_length (.value_i(excess), .length_o(exponent_d));

  always_comb for (int i = 0; i < Lanes; i++) rounded[i] = round(value_q[i], exponent_q[i/Size]);

  saturate #(.Lanes(Lanes), .InBits(RoundedBits), .OutBits(Bits)) u_clamp (.value_i(rounded), .value_o(mantissa_d));

  always_ff @(posedge clk_i) begin
    value_q <= value_i;
    exponent_q <= exponent_d;
    mantissa_o <= mantissa_d;
    exponent_o <= exponent_q;
  end

endmodule
