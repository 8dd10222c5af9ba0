// RMS norm and gain, of a vector or of each of its heads. The vector streams past twice: to sum its squares, and to
// be scaled. `fetch_o` asks for the second pass three cycles after the first totals are out, so the passes of a head
// norm overlap. A row's result shows six cycles after the row's second arrival.
module vector_norm
  import isa_pkg::*;
  import hardwire_pkg::*;
  import table_pkg::*;
#(
  parameter int unsigned Stage = 0,
  parameter int unsigned Width = 32,
  parameter int unsigned HeadDim = 8,
  parameter int unsigned HeadNorms = 1,
  parameter int unsigned Channels = 64,  // The width of the widest gain.
  parameter int unsigned Gains = 5,
  parameter int unsigned GainWords = 8,
  localparam int unsigned GainBits = index_bits(Gains)
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic                start_i,
  input  logic [GainBits-1:0] gain_i,     // With `start_i`.
  input  logic                by_head_i,  // From the next cycle on.
  input  logic                first_valid_i,
  input  wide_t [Width-1:0]   first_row_i,
  output logic                fetch_o,
  input  logic                fetching_i,  // Two cycles before each row of the second pass.
  input  logic                second_valid_i,
  input  wide_t [Width-1:0]   second_row_i,
  output logic                valid_o,
  output wide_t [Width-1:0]   row_o,
  input  rom_test_t           test_i,
  output rom_test_t           test_o
);

  localparam int unsigned Totals = HeadNorms != 0 ? Width / HeadDim : 1;
  localparam int unsigned TotalBits = 2 * (WideBits - 1) + $clog2(Channels) + 1;
  localparam int unsigned AddressBits = index_bits(GainWords);
  localparam int unsigned ScaleBits = 18;
  localparam int unsigned ProductBits = WideBits + ScaleBits;
  localparam int unsigned Left = 24;
  localparam int unsigned RoundBits = ShiftBits + 1;  // Holds a root's exponent plus a gain's shift.

  typedef struct packed {
    logic [AddressBits-1:0] first_word;
    logic [EpsilonBits-1:0] epsilon;
  } entry_t;

  entry_t entry;
  logic totals_out;
  logic [Totals-1:0][TotalBits-1:0] totals;
  fraction_t [Totals-1:0] roots;
  logic [Totals-1:0][5:0] exponents;
  rom_test_t directory_test;

  tested_rom #(.Bits($bits(entry_t)), .Words(Gains), .Name($sformatf("stage%0d_gain_directory", Stage))) u_directory (
    .clk_i, .rst_ni, .enable_i(start_i), .address_i(gain_i), .data_o(entry), .test_i, .test_o(directory_test)
  );

  vector_squares #(.Width(Width), .HeadDim(HeadDim), .Totals(Totals), .TotalBits(TotalBits)) u_squares (
    .clk_i, .rst_ni, .by_head_i, .epsilon_i(entry.epsilon), .valid_i(first_valid_i), .row_i(first_row_i),
    .first_o(totals_out), .totals_o(totals)
  );
  vector_root #(.Lanes(Totals), .TotalBits(TotalBits)) u_root (
    .clk_i, .totals_i(totals), .root_o(roots), .exponent_o(exponents)
  );
  valid_line #(.Cycles(3)) u_fetch (.clk_i, .rst_ni, .data_i(totals_out), .data_o(fetch_o));

  // A row's gains come out of the ROM as its roots do. A head's gain is one word, which serves every row.
  logic [AddressBits-1:0] address_q;
  factor_t [Width-1:0] gains;

  always_ff @(posedge clk_i) address_q <= fetching_i && !by_head_i ? address_q + 1'b1 : entry.first_word;

  tested_rom #(.Bits(Width * $bits(factor_t)), .Words(GainWords), .Name($sformatf("stage%0d_gains", Stage))) u_gains (
    .clk_i, .rst_ni, .enable_i(fetching_i), .address_i(address_q), .data_o(gains), .test_i(directory_test), .test_o
  );

  // Three cycles for each channel's scale, the last two while the row waits.
  logic [Width-1:0][ScaleBits-1:0] root, scale_q;
  logic [Width-1:0][MultiplierBits-1:0] gain;
  logic [Width-1:0][ScaleBits+MultiplierBits-1:0] gain_by_root;
  logic [Width-1:0][RoundBits-1:0] shift_d, shift;
  wide_t [Width-1:0] row;

  always_comb begin
    for (int i = 0; i < Width; i++) begin
      root[i] = {1'b0, roots[i/(Width/Totals)]};
      gain[i] = gains[i].multiplier;
      shift_d[i] = RoundBits'(exponents[i/(Width/Totals)]) + RoundBits'(gains[i].shift);
    end
  end

  multiplier #(.Lanes(Width), .ABits(ScaleBits), .BBits(MultiplierBits)) u_scale (
    .clk_i, .a_i(root), .b_i(gain), .product_o(gain_by_root)
  );

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Width; i++) scale_q[i] <= gain_by_root[i][15+:ScaleBits] + ScaleBits'(gain_by_root[i][14]);
  end

  delay_line #(.Bits(Width * WideBits), .Cycles(2)) u_row (.clk_i, .data_i(second_row_i), .data_o(row));
  delay_line #(.Bits(Width * RoundBits), .Cycles(5)) u_shift (.clk_i, .data_i(shift_d), .data_o(shift));

  // Two cycles to multiply, one to round and one to saturate.
  logic [Width-1:0][ProductBits-1:0] product;
  logic [Width-1:0][ProductBits+Left-1:0] rounded_d, rounded_q;
  wide_t [Width-1:0] row_d;

  multiplier #(.Lanes(Width), .BBits(ScaleBits)) u_product (.clk_i, .a_i(row), .b_i(scale_q), .product_o(product));
  round_shift #(.Lanes(Width), .Bits(ProductBits), .ShiftBits(RoundBits), .Left(Left)) u_round (
    .value_i(product), .shift_i(shift), .value_o(rounded_d)
  );
  saturate #(.Lanes(Width), .InBits(ProductBits + Left)) u_saturate (.value_i(rounded_q), .value_o(row_d));

  always_ff @(posedge clk_i) begin
    rounded_q <= rounded_d;
    row_o <= row_d;
  end

  valid_line #(.Cycles(6)) u_valid (.clk_i, .rst_ni, .data_i(second_valid_i), .data_o(valid_o));

endmodule
