// silu(gate) * up. Takes rows every cycle; the result shows eight cycles later.
module vector_swiglu
  import isa_pkg::*;
  import hardwire_pkg::*;
  import table_pkg::*;
#(
  parameter int unsigned Width = 32
) (
  input  logic              clk_i,
  input  logic              rst_ni,
  input  logic              valid_i,
  input  wide_t [Width-1:0] gate_i,
  input  wide_t [Width-1:0] up_i,
  output logic              valid_o,
  output wide_t [Width-1:0] row_o
);

  localparam int unsigned SigmoidBits = $bits(fraction_t) + 1;
  localparam int unsigned GatedBits = WideBits + SigmoidBits;
  localparam int unsigned ProductBits = 2 * WideBits;
  localparam int unsigned RoundedBits = ProductBits - 16;

  fraction_t [Width-1:0] argument, of_magnitude;
  logic [Width-1:0][SigmoidBits-1:0] sigmoid;
  logic [Width-1:0][GatedBits-1:0] gated;
  logic [Width-1:0][ProductBits-1:0] product;
  logic [Width-1:0][RoundedBits-1:0] rounded;
  wide_t [Width-1:0] gate, late_gate, up, silu_q, row_d;

  // The table spans magnitudes from 0 to 16.
  function automatic fraction_t argument_for(wide_t value);
    logic [WideBits-1:0] sixteenth = (value[WideBits-1] ? -value : value) >> 4;
    return sixteenth < WideBits'(FractionOne) ? fraction_t'(sixteenth) : FractionOne;
  endfunction

  // round(value * s, 16), or for a negative value round(value - value * s, 16), in one adder.
  function automatic wide_t silu(wide_t value, logic [GatedBits-1:0] by_sigmoid);
    logic negative = value[WideBits-1];
    logic [GatedBits-1:0] base = GatedBits'({negative ? value : WideBits'(0), 15'h4000, negative});
    return WideBits'((base + (negative ? ~by_sigmoid : by_sigmoid)) >> 16);
  endfunction

  // Cycles 1 and 2.
  always_comb for (int i = 0; i < Width; i++) argument[i] = argument_for(gate_i[i]);

  function_table #(.Kind(TableSigmoid), .Lanes(Width)) u_table (.clk_i, .argument_i(argument), .value_o(of_magnitude));
  delay_line #(.Bits(Width * WideBits), .Cycles(2)) u_gate (.clk_i, .data_i(gate_i), .data_o(gate));

  // Cycles 3 to 5.
  always_comb for (int i = 0; i < Width; i++) sigmoid[i] = {1'b0, of_magnitude[i]};

  multiplier #(.Lanes(Width), .ABits(WideBits), .BBits(SigmoidBits)) u_silu (
    .clk_i, .a_i(gate), .b_i(sigmoid), .product_o(gated)
  );
  delay_line #(.Bits(Width * WideBits), .Cycles(2)) u_late_gate (.clk_i, .data_i(gate), .data_o(late_gate));
  delay_line #(.Bits(Width * WideBits), .Cycles(5)) u_up (.clk_i, .data_i(up_i), .data_o(up));

  always_ff @(posedge clk_i) for (int i = 0; i < Width; i++) silu_q[i] <= silu(late_gate[i], gated[i]);

  // Cycles 6 to 8.
  multiplier #(.Lanes(Width), .ABits(WideBits), .BBits(WideBits)) u_product (
    .clk_i, .a_i(silu_q), .b_i(up), .product_o(product)
  );

  always_comb for (int i = 0; i < Width; i++) rounded[i] = product[i][16+:RoundedBits] + RoundedBits'(product[i][15]);

  saturate #(.Lanes(Width), .InBits(RoundedBits)) u_saturate (.value_i(rounded), .value_o(row_d));

  always_ff @(posedge clk_i) row_o <= row_d;

  valid_line #(.Cycles(8)) u_valid (.clk_i, .rst_ni, .data_i(valid_i), .data_o(valid_o));

endmodule
