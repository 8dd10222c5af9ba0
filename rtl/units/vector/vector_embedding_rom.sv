// The embedding's ROMs, which lie apart from the vector unit. After `start_i` it reads a token's row, a word of
// weights a cycle. The first show two cycles later, and the row's factor stays from then on.
module vector_embedding_rom
  import hardwire_pkg::*;
#(
  parameter int unsigned Tokens = 512,
  parameter int unsigned Beats = 2,  // Words in a token's row.
  parameter int unsigned WordBits = 198,
  localparam int unsigned TokenBits = index_bits(Tokens)
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 start_i,
  input  logic [TokenBits-1:0] token_i,
  output logic                 valid_o,
  output logic [WordBits-1:0]  weights_o,
  output factor_t              factor_o,
  input  rom_test_t            test_i,
  output rom_test_t            test_o
);

  localparam int unsigned Words = Tokens * Beats;
  localparam int unsigned AddressBits = index_bits(Words);
  localparam int unsigned BeatBits = $clog2(Beats + 1);

  logic [AddressBits-1:0] address_q;
  logic [BeatBits-1:0] beats_left_q;
  logic reading;
  rom_test_t weights_test;

  assign reading = beats_left_q != '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      beats_left_q <= '0;
      valid_o <= 1'b0;
    end else begin
      beats_left_q <= start_i ? BeatBits'(Beats) : beats_left_q - BeatBits'(reading);
      valid_o <= reading;
    end
  end

  always_ff @(posedge clk_i) begin
    address_q <= start_i ? AddressBits'(token_i) * AddressBits'(Beats) : address_q + AddressBits'(reading);
  end

  tested_rom #(.Bits(WordBits), .Words(Words), .Name("embedding_weights")) u_weights (
    .clk_i, .rst_ni, .enable_i(reading), .address_i(address_q), .data_o(weights_o), .test_i, .test_o(weights_test)
  );
  tested_rom #(.Bits($bits(factor_o)), .Words(Tokens), .Name("embedding_factors")) u_factors (
    .clk_i, .rst_ni, .enable_i(start_i), .address_i(token_i), .data_o(factor_o), .test_i(weights_test), .test_o
  );

endmodule
