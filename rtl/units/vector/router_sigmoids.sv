// A sigmoid router's scores, and its keys, which add each expert's bias. Takes logits every cycle, one cycle after
// their beat is named. Scores show three cycles after the logits, and keys one cycle after that.
module router_sigmoids
  import isa_pkg::*;
  import hardwire_pkg::*;
  import table_pkg::*;
#(
  parameter int unsigned Stage  = 0,
  parameter int unsigned Lanes  = 2,
  parameter int unsigned Beats  = 3,
  parameter int unsigned Biases = 2  // How many routers' biases the ROM holds. 0 leaves it out.
) (
  input  logic                          clk_i,
  input  logic                          start_i,
  input  logic [index_bits(Biases)-1:0] bias_i,  // With `start_i`.
  input  logic [index_bits(Beats)-1:0]  beat_i,
  input  wide_t [Lanes-1:0]             logits_i,
  output fraction_t [Lanes-1:0]         scores_o,
  output wide_t [Lanes-1:0]             keys_o
);

  localparam int unsigned BiasBits = MultiplierBits + WideFractionBits;

  fraction_t [Lanes-1:0] argument, of_magnitude;
  logic [Lanes-1:0] negative_d, negative;
  logic [Lanes-1:0][BiasBits-1:0] biases;

  always_comb begin
    for (int i = 0; i < Lanes; i++) begin
      negative_d[i] = logits_i[i][WideBits-1];
      argument[i] = argument_for(logits_i[i], 1'b0);
    end
  end

  function_table #(.Kind(TableSigmoid), .Lanes(Lanes)) u_table (.clk_i, .argument_i(argument), .value_o(of_magnitude));
  delay_line #(.Bits(Lanes), .Cycles(2)) u_negative (.clk_i, .data_i(negative_d), .data_o(negative));

  if (Biases != 0) begin : gen_biases
    typedef logic [index_bits(Biases*Beats)-1:0] word_t;

    word_t first_q, word;

    always_ff @(posedge clk_i) if (start_i) first_q <= word_t'(bias_i * Beats);

    delay_line #(.Bits($bits(word)), .Cycles(3)) u_word (.clk_i, .data_i(first_q + word_t'(beat_i)), .data_o(word));
    rom_macro #(
      .Bits($bits(biases)), .Words(Biases * Beats), .Name($sformatf("stage%0d_router_biases", Stage))
    ) u_biases (
      .clk_i, .enable_i(1'b1), .address_i(word), .data_o(biases)
    );
  end else begin : gen_no_biases
    logic unused_address;
    assign unused_address = ^{start_i, bias_i, beat_i};
    assign biases = '0;
  end

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Lanes; i++) begin
      scores_o[i] <= negative[i] ? FractionOne - of_magnitude[i] : of_magnitude[i];
      keys_o[i] <= wide_t'(scores_o[i]) + wide_t'(signed'(biases[i]));
    end
  end

endmodule
