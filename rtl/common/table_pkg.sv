// The function tables of docs/arithmetic.md that the RTL uses, computed from their definitions during elaboration.
package table_pkg;

  typedef enum logic [2:0] {
    TableExp2,
    TableReciprocal,
    TableRsqrt,
    TableSigmoid,
    TableSine,
    TableGelu,
    TableQuickGelu,
    TableTanh
  } table_e;

  // A fixed-point number from 0 to 1: a table's argument, or its result.
  typedef logic [isa_pkg::TableFractionBits:0] fraction_t;
  localparam fraction_t FractionOne = 1 << isa_pkg::TableFractionBits;

  localparam int Segments = 2 ** isa_pkg::TableIndexBits;

  typedef struct packed {
    fraction_t start;
    logic signed [11:0] rise;
  } segment_t;

  // An argument of exactly 1 reads an extra last segment, which is flat.
  typedef segment_t [Segments:0] segments_t;

  function automatic int table_entry(table_e kind, int index);
    real t, x, value;
    t = real'(index) / Segments;
    x = 8.0 * t;
    case (kind)
      TableExp2: value = $pow(2.0, t - 1.0);
      TableReciprocal: value = 0.5 / (t < 0.5 ? 0.5 : t);
      TableRsqrt: value = 0.5 / $sqrt(t < 0.25 ? 0.25 : t);
      TableSigmoid: value = 1.0 / (1.0 + $exp(-16.0 * t));
      TableGelu: value = 1.0 / (1.0 + $exp(-2.0 * (x + 0.044715 * x * x * x) / $sqrt($acos(0.0))));
      TableQuickGelu: value = 1.0 / (1.0 + $exp(-1.702 * x));
      TableTanh: value = 2.0 / (1.0 + $exp(-x)) - 1.0;
      default: value = $sin(t * $acos(0.0));
    endcase
    return $rtoi(real'(FractionOne) * value + 0.5);
  endfunction

  // A wide value's magnitude as the argument of a table that spans 16, or with `narrow` 8.
  function automatic fraction_t argument_for(logic [isa_pkg::WideBits-1:0] value, logic narrow);
    logic [isa_pkg::WideBits-1:0] scaled = (value[isa_pkg::WideBits-1] ? -value : value) >> (narrow ? 3 : 4);
    return scaled >> isa_pkg::TableFractionBits == '0 ? fraction_t'(scaled) : FractionOne;
  endfunction

  function automatic segments_t table_segments(table_e kind);
    segments_t segments;
    for (int i = 0; i <= Segments; i++) begin
      segments[i] = {
        17'(table_entry(kind, i)), 12'(table_entry(kind, i < Segments ? i + 1 : i) - table_entry(kind, i))
      };
    end
    return segments;
  endfunction

endpackage
