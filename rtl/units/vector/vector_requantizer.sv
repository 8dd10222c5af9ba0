// Turns a row of wide values into blocks. Takes a row every cycle; its blocks show two cycles later.
module vector_requantizer
  import isa_pkg::*;
  import hardwire_pkg::*;
#(
  parameter int unsigned Width = 32,
  localparam int unsigned Blocks = Width / BlockSize
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic                valid_i,
  input  wide_t [Width-1:0]   row_i,
  output logic                valid_o,
  output block_t [Blocks-1:0] blocks_o
);

  logic [Blocks-1:0][BlockSize-1:0][ActivationBits-1:0] mantissas;
  block_shift_t [Blocks-1:0] exponents;

  share #(.Groups(Blocks), .Size(BlockSize), .Bits(ActivationBits)) u_share (
    .clk_i, .value_i(row_i), .mantissa_o(mantissas), .exponent_o(exponents)
  );

  always_comb begin
    for (int i = 0; i < Blocks; i++) blocks_o[i] = '{exponent: ExponentBits'(exponents[i]), mantissas: mantissas[i]};
  end

  valid_line #(.Cycles(2)) u_valid (.clk_i, .rst_ni, .data_i(valid_i), .data_o(valid_o));

endmodule
