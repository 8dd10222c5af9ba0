// One bank's keys and values, with macros for each beat, so that a beat is written as it comes. A key must be written
// before its value. Exponents show one cycle after a step that reads, and a key two cycles after it. A value shows
// WeightCycles + 1 after it, to meet its weight.
module kv_cache
  import attention_pkg::*;
  import hardwire_pkg::*;
#(
  parameter  int unsigned HeadDim      = 8,
  parameter  int unsigned KvHeads      = 3,
  parameter  int unsigned KvBeatHeads  = 2,
  parameter  int unsigned KvBits       = 8,
  parameter  int unsigned Words        = 16,
  parameter  int unsigned BeatBits     = 1,
  localparam int unsigned AddressBits  = index_bits(Words),
  localparam int unsigned ExponentBits = exponent_bits(KvBits)
) (
  input  logic                                       clk_i,
  input  logic                                       rst_ni,
  input  logic [AddressBits-1:0]                     address_i,

  input  logic                                       write_key_i,
  input  logic                                       write_value_i,
  input  logic [BeatBits-1:0]                        beat_i,
  input  logic [KvBeatHeads*HeadDim-1:0][KvBits-1:0] mantissas_i,
  input  logic [KvBeatHeads-1:0][ExponentBits-1:0]   exponents_i,

  input  logic                                       read_key_i,
  input  logic                                       read_value_i,
  output logic [KvHeads*HeadDim-1:0][KvBits-1:0]     mantissas_o,
  output logic [KvHeads-1:0][ExponentBits-1:0]       key_exponents_o,
  output logic [KvHeads-1:0][ExponentBits-1:0]       value_exponents_o
);

  localparam int unsigned MantissaAddressBits = index_bits(2 * Words);

  logic read_value;
  logic [AddressBits-1:0] value_address;
  logic [KvHeads*HeadDim-1:0][KvBits-1:0] mantissas;

  valid_line #(.Cycles(WeightCycles - 1)) u_read_value (.clk_i, .rst_ni, .data_i(read_value_i), .data_o(read_value));
  delay_line #(.Bits(AddressBits), .Cycles(WeightCycles - 1)) u_value_address (
    .clk_i, .data_i(address_i), .data_o(value_address)
  );

  for (genvar first = 0; first < KvHeads; first += KvBeatHeads) begin : gen_beat
    localparam int unsigned Heads = smaller(KvHeads - first, KvBeatHeads);

    logic here;
    logic [Heads-1:0][ExponentBits-1:0] key_exponents_q;

    assign here = beat_i == BeatBits'(first / KvBeatHeads);

    always_ff @(posedge clk_i) if (here && write_key_i) key_exponents_q <= exponents_i[Heads-1:0];

    sram_macro #(.Bits(Heads * HeadDim * KvBits), .Words(2 * Words)) u_mantissas (
      .clk_i,
      .read_enable_i(read_key_i || read_value),
      .read_address_i(MantissaAddressBits'({read_value ? value_address : address_i, read_value})),
      .read_data_o(mantissas[first*HeadDim+:Heads*HeadDim]),
      .write_enable_i(here && (write_key_i || write_value_i)),
      .write_address_i(MantissaAddressBits'({address_i, write_value_i})),
      .write_data_i(mantissas_i[Heads*HeadDim-1:0])
    );

    // The first pass needs both exponents, so they share a word.
    sram_macro #(.Bits(2 * Heads * ExponentBits), .Words(Words)) u_exponents (
      .clk_i,
      .read_enable_i(read_key_i || read_value_i),
      .read_address_i(address_i),
      .read_data_o({value_exponents_o[first+:Heads], key_exponents_o[first+:Heads]}),
      .write_enable_i(here && write_value_i),
      .write_address_i(address_i),
      .write_data_i({exponents_i[Heads-1:0], key_exponents_q})
    );
  end

  always_ff @(posedge clk_i) mantissas_o <= mantissas;

endmodule
