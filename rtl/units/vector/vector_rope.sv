// Rotates each head of a row by a position's angles. Four cycles after `start_i` it asks for the vector, which then
// arrives as the angles do. Takes a row every cycle; the result shows three cycles later.
module vector_rope
  import isa_pkg::*;
  import hardwire_pkg::*;
#(
  parameter int unsigned Stage = 0,
  parameter int unsigned Width = 32,
  parameter int unsigned HeadDim = 8,
  parameter int unsigned Tables = 2,
  localparam int unsigned TableBits = index_bits(Tables)
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 start_i,
  input  logic [TableBits-1:0] table_i,     // With `start_i`.
  input  count_t               position_i,  // From the next cycle on.
  output logic                 fetch_o,
  input  logic                 valid_i,
  input  wide_t [Width-1:0]    row_i,
  output logic                 valid_o,
  output wide_t [Width-1:0]    row_o
);

  localparam int unsigned Pairs = HeadDim / 2;
  localparam int unsigned WaveBits = 18;
  localparam int unsigned ProductBits = WideBits + WaveBits;
  localparam int unsigned RoundedBits = WideBits + 1;  // A rotation grows a channel by at most sqrt(2).

  logic [Pairs-1:0][WaveBits-1:0] pair_sin, pair_cos;
  logic [Width-1:0][WaveBits-1:0] sin, cos;
  logic [Width-1:0][ProductBits-1:0] by_sin, by_cos;
  logic [Width-1:0][RoundedBits-1:0] rounded;
  wide_t [Width-1:0] row_d;

  vector_angles #(.Stage(Stage), .Pairs(Pairs), .Tables(Tables)) u_angles (
    .clk_i, .load_i(start_i), .table_i, .position_i, .sin_o(pair_sin), .cos_o(pair_cos)
  );
  valid_line #(.Cycles(4)) u_fetch (.clk_i, .rst_ni, .data_i(start_i), .data_o(fetch_o));

  always_comb begin
    for (int i = 0; i < Width; i++) begin
      sin[i] = pair_sin[i%Pairs];
      cos[i] = pair_cos[i%Pairs];
    end
  end

  multiplier #(.Lanes(Width), .BBits(WaveBits)) u_sin (.clk_i, .a_i(row_i), .b_i(sin), .product_o(by_sin));
  multiplier #(.Lanes(Width), .BBits(WaveBits)) u_cos (.clk_i, .a_i(row_i), .b_i(cos), .product_o(by_cos));

  function automatic logic [RoundedBits-1:0] rotate(logic [ProductBits-1:0] own, partners, logic second_half);
    return RoundedBits'(((second_half ? own + partners : own - partners) + ProductBits'(1 << 15)) >> 16);
  endfunction

  always_comb for (int i = 0; i < Width; i++) rounded[i] = rotate(by_cos[i], by_sin[i^Pairs], (i & Pairs) != 0);

  saturate #(.Lanes(Width), .InBits(RoundedBits)) u_saturate (.value_i(rounded), .value_o(row_d));

  always_ff @(posedge clk_i) row_o <= row_d;

  valid_line #(.Cycles(3)) u_valid (.clk_i, .rst_ni, .data_i(valid_i), .data_o(valid_o));

endmodule
