// Takes each pass's sums out of the grid while the next pass runs, and gives them their rows' factors and biases.
//
// From the cycle after `pass_i` the drain asks for a chunk of sums each cycle. A chunk arrives SumCycles later, and
// leaves as a beat four cycles after that. A beat is a whole chunk, or with `narrow_i` a chunk's next NarrowLanes sums.
module tile_drain
  import isa_pkg::*;
  import hardwire_pkg::*;
  import tile_pkg::*;
#(
  parameter int unsigned Stage = 0,
  parameter int unsigned Sums = 48,  // The sums of one pass.
  parameter int unsigned Width = 32,
  parameter int unsigned NarrowLanes = 2,
  parameter int unsigned SumBits = 62,
  parameter int unsigned SumCycles = 8,
  parameter int unsigned FactorWords = 20,
  parameter int unsigned BiasWords = 4,  // 0 if no matrix has a bias.
  localparam int unsigned Lanes = smaller(Width, Sums),
  localparam int unsigned CountBits = $clog2(Sums + 1),
  localparam int unsigned ChunkBits = index_bits(ceil_div(Sums, Width)),
  localparam int unsigned FactorBits = index_bits(FactorWords),
  localparam int unsigned BiasBits = index_bits(BiasWords)
) (
  input  logic                          clk_i,
  input  logic                          rst_ni,
  input  logic                          pass_i,
  input  logic                          narrow_i,
  input  logic                          last_i,
  input  tag_t                          tag_i,
  input  address_t                      place_i,  // The first sum's address or id. The others follow.
  input  logic [CountBits-1:0]          count_i,  // The pass's sums that are rows of the matrix.
  input  logic [FactorBits-1:0]         factor_word_i,
  input  logic                          biased_i,
  input  logic [BiasBits-1:0]           bias_word_i,

  output logic [ChunkBits-1:0]          chunk_o,
  input  logic [Lanes-1:0][SumBits-1:0] sums_i,

  output logic                          narrow_o,
  output logic                          last_o,  // The last beat of a last pass.
  output tag_t                          tag_o,
  output address_t                      place_o,
  output logic [$clog2(Width)-1:0]      lane_o,  // Where the beat starts in `values_o`.
  output logic [CountBits-1:0]          count_o,  // The pass's wanted sums from this beat on, or 0 with no beat.
  output wide_t [Lanes-1:0]             values_o,

  input  rom_test_t                     test_i,
  output rom_test_t                     test_o
);

  localparam int unsigned OffsetBits = $clog2(Width) + ChunkBits;

  logic draining_q, narrow_q, last_q, biased_q;
  tag_t tag_q;
  address_t place_q;
  logic [OffsetBits-1:0] offset_q;
  logic [CountBits-1:0] count_q;
  logic [FactorBits-1:0] factor_word_q;
  logic [BiasBits-1:0] bias_word_q;

  int unsigned next_offset;
  logic last_beat;
  logic [CountBits-1:0] count;

  assign next_offset = 32'(offset_q) + (narrow_q ? NarrowLanes : Width);
  assign last_beat = draining_q && next_offset >= Sums;
  assign count = draining_q && 32'(count_q) > 32'(offset_q) ? count_q - CountBits'(offset_q) : '0;
  assign chunk_o = offset_q[OffsetBits-1-:ChunkBits];

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) draining_q <= 1'b0;
    else draining_q <= pass_i || (draining_q && !last_beat);
  end

  always_ff @(posedge clk_i) begin
    if (pass_i) begin
      {narrow_q, last_q, tag_q, place_q, count_q} <= {narrow_i, last_i, tag_i, place_i, count_i};
      {factor_word_q, biased_q, bias_word_q} <= {factor_word_i, biased_i, bias_word_i};
      offset_q <= '0;
    end else if (next_offset < Sums) begin
      offset_q <= OffsetBits'(next_offset);
    end
  end

  // The ROMs are read a cycle before the sums come.
  logic read_factors, read_biases, biased;
  logic [FactorBits-1:0] factor_word;
  logic [BiasBits-1:0] bias_word;
  factor_t [Lanes-1:0] factors;
  logic [Lanes-1:0][MultiplierBits-1:0] multipliers;
  logic [Lanes-1:0][ShiftBits-1:0] shifts;
  wide_t [Lanes-1:0] biases;
  rom_test_t factors_test;

  valid_line #(.Bits(2), .Cycles(SumCycles - 1)) u_read_delay (
    .clk_i, .rst_ni, .data_i({count != 0, count != 0 && biased_q}), .data_o({read_factors, read_biases})
  );
  delay_line #(.Bits(FactorBits + BiasBits), .Cycles(SumCycles - 1)) u_word_delay (
    .clk_i,
    .data_i({factor_word_q + FactorBits'(chunk_o), bias_word_q + BiasBits'(chunk_o)}),
    .data_o({factor_word, bias_word})
  );
  always_ff @(posedge clk_i) biased <= read_biases;

  tested_rom #(
    .Bits($bits(factors)), .Words(FactorWords), .Name($sformatf("stage%0d_tiles_factors", Stage))
  ) u_factors (
    .clk_i, .rst_ni, .enable_i(read_factors), .address_i(factor_word), .data_o(factors), .test_i, .test_o(factors_test)
  );
  if (BiasWords > 0) begin : gen_biases
    wide_t [Lanes-1:0] word;
    tested_rom #(.Bits($bits(word)), .Words(BiasWords), .Name($sformatf("stage%0d_tiles_biases", Stage))) u_biases (
      .clk_i, .rst_ni, .enable_i(read_biases), .address_i(bias_word), .data_o(word), .test_i(factors_test), .test_o
    );
    always_comb for (int i = 0; i < Lanes; i++) biases[i] = biased ? word[i] : '0;
  end else begin : gen_no_biases
    logic unused_biases;
    assign unused_biases = ^{biased, bias_word};
    assign test_o = factors_test;
    always_comb for (int i = 0; i < Lanes; i++) biases[i] = '0;
  end

  always_comb for (int i = 0; i < Lanes; i++) {shifts[i], multipliers[i]} = factors[i];

  row_scale #(.Lanes(Lanes), .SumBits(SumBits)) u_scale (
    .clk_i, .sum_i(sums_i), .multiplier_i(multipliers), .shift_i(shifts), .bias_i(biases), .value_o(values_o)
  );

  valid_line #(.Bits(1 + CountBits), .Cycles(SumCycles + ScaleCycles)) u_valid_delay (
    .clk_i, .rst_ni, .data_i({last_beat && last_q, count}), .data_o({last_o, count_o})
  );
  delay_line #(.Bits($bits({narrow_o, tag_o, place_o, lane_o})), .Cycles(SumCycles + ScaleCycles)) u_beat_delay (
    .clk_i,
    .data_i({narrow_q, tag_q, place_q + address_t'(offset_q), offset_q[$clog2(Width)-1:0]}),
    .data_o({narrow_o, tag_o, place_o, lane_o})
  );

  // A pass's sums overwrite those of the pass before.
  assert property (@(posedge clk_i) pass_i && draining_q |-> last_beat);

endmodule
