// Multiplies a block of 32 activations by one plane of Outputs rows of weights from its own ROMs, every cycle.
//
// `open_i` names the next matrix, at least two cycles before its first cycle and no sooner than one before the last
// cycle of the matrix before. A pass is the cycles from `first_i` to `last_i`. Its sums show TileCycles after its last
// cycle, and stay until the next pass's do. The ROMs hold words only for the cycles that are `active_i`, in order.
module rom_tile
  import isa_pkg::*;
  import hardwire_pkg::*;
  import tile_pkg::*;
#(
  parameter int unsigned Stage = 0,
  parameter int unsigned Row = 0,
  parameter int unsigned Column = 0,
  parameter int unsigned Outputs = 2,
  parameter int unsigned CodeBits = 3,
  parameter int unsigned Trellis = 1,  // The ROMs then hold no bit 0 of a first plane, and its path as bit 1.
  parameter int unsigned SumBits = 62,
  parameter int unsigned Matrices = 7,
  parameter int unsigned ScaleWords = 64,
  parameter int unsigned Code0Words = 96,
  parameter int unsigned Code1Words = 96,
  parameter int unsigned Code2Words = 80,
  parameter int unsigned Code3Words = 0
) (
  input  logic                                  clk_i,
  input  logic                                  rst_ni,
  input  logic                                  open_i,
  input  logic [index_bits(Matrices)-1:0]       matrix_i,
  input  logic                                  first_i,
  input  logic                                  last_i,
  input  logic                                  active_i,
  input  logic [CodeBits:0]                     reads_i,  // Bit 0: new scales. Bit 1 + b: the codes have a bit b.
  input  block_t                                block_i,
  input  logic [2**CodeBits-1:0][LevelBits-1:0] levels_i,
  output logic [Outputs-1:0][SumBits-1:0]       sums_o,
  input  rom_test_t                             test_i,
  output rom_test_t                             test_o
);

  localparam string Name = $sformatf("stage%0d_tile%0d_%0d", Stage, Row, Column);
  localparam int unsigned DotCycles = 4;
  localparam int unsigned BankLanes = 4;  // Few enough that a level reaches them all early in a cycle.

  // The ROMs are numbered as `reads_i` is.
  function automatic int unsigned words(int unsigned rom);
    return rom == 0 ? ScaleWords : rom == 1 ? Code0Words : rom == 2 ? Code1Words : rom == 3 ? Code2Words : Code3Words;
  endfunction

  // A matrix's directory word holds its first address in each ROM.
  function automatic int unsigned field(int unsigned rom);
    int unsigned bits = 0;
    for (int unsigned earlier = 0; earlier < rom; earlier++) bits += index_bits(words(earlier));
    return bits;
  endfunction

  logic seek_q;
  logic [field(CodeBits + 1)-1:0] starts;
  logic [Outputs-1:0][GroupScaleBits-1:0] scales, dot_scales;
  logic [CodeBits-1:0][Outputs-1:0][BlockSize-1:0] stored, stored_q, codes;
  rom_test_t test[CodeBits+2] /*verilator split_var*/;  // After the directory, and then after each ROM.

  assign test_o = test[CodeBits+1];

  tested_rom #(.Bits($bits(starts)), .Words(Matrices), .Name({Name, "_directory"})) u_directory (
    .clk_i, .rst_ni, .enable_i(open_i), .address_i(matrix_i), .data_o(starts), .test_i, .test_o(test[0])
  );
  always_ff @(posedge clk_i) seek_q <= open_i;

  stream_rom #(.Bits(Outputs * GroupScaleBits), .Words(ScaleWords), .Name({Name, "_scales"})) u_scales (
    .clk_i, .rst_ni, .seek_i(seek_q), .address_i(starts[field(1)-1:0]), .read_i(active_i && reads_i[0]),
    .data_o(scales), .test_i(test[0]), .test_o(test[1])
  );

  // A ROM that a narrow plane leaves unread keeps a stale word. That plane's levels repeat, so the word has no effect.
  for (genvar b = 0; b < CodeBits; b++) begin : gen_code
    if (words(b + 1) > 0) begin : gen_rom
      stream_rom #(.Bits(Outputs * BlockSize), .Words(words(b + 1)), .Name($sformatf("%s_code%0d", Name, b))) u_codes (
        .clk_i,
        .rst_ni,
        .seek_i(seek_q),
        .address_i(starts[field(b+2)-1:field(b+1)]),
        .read_i(active_i && reads_i[b+1] && !(Trellis != 0 && b == 0 && reads_i[0])),
        .data_o(stored[b]),
        .test_i(test[b+1]),
        .test_o(test[b+2])
      );
    end else begin : gen_no_rom
      logic unused_start;
      assign unused_start = ^{starts[field(b+2)-1:field(b+1)], reads_i[b+1]};
      assign stored[b] = (Outputs * BlockSize)'(0);
      assign test[b+2] = test[b+1];
    end
  end

  always_ff @(posedge clk_i) stored_q <= stored;

  if (Trellis != 0) begin : gen_trellis
    logic first_plane;
    logic [1:0][Outputs-1:0][BlockSize-1:0] decoded;

    delay_line #(.Bits(1), .Cycles(2)) u_first_plane (.clk_i, .data_i(reads_i[0]), .data_o(first_plane));
    trellis_decoder #(.Outputs(Outputs)) u_decoder (.path_i(stored_q[1]), .codes_o(decoded));

    always_comb begin
      codes = stored_q;
      if (first_plane) codes[1:0] = decoded;
    end
  end else begin : gen_no_trellis
    assign codes = stored_q;
  end

  logic [BlockSize-1:0][2**CodeBits-1:0][ProductBits-1:0] products;
  logic [Outputs-1:0][DotBits-1:0] dots;
  logic first, last, active, unused_exponent_bits;
  block_shift_t exponent;

  assign unused_exponent_bits = ^block_i.exponent;

  for (genvar lane = 0; lane < BlockSize; lane += BankLanes) begin : gen_bank
    product_bank #(.Lanes(BankLanes), .Levels(2 ** CodeBits)) u_products (
      .clk_i, .mantissas_i(block_i.mantissas[lane+:BankLanes]), .levels_i, .products_o(products[lane+:BankLanes])
    );
  end

  select_add_lanes #(.Outputs(Outputs), .CodeBits(CodeBits)) u_lanes (
    .clk_i, .products_i(products), .codes_i(codes), .dots_o(dots)
  );
  delay_line #(.Bits($bits(scales)), .Cycles(DotCycles - 1)) u_scale_delay (
    .clk_i, .data_i(scales), .data_o(dot_scales)
  );
  delay_line #(.Bits(3 + $bits(exponent)), .Cycles(DotCycles)) u_step_delay (
    .clk_i,
    .data_i({first_i, last_i, active_i, block_shift_t'(block_i.exponent)}),
    .data_o({first, last, active, exponent})
  );
  tile_accumulators #(.Outputs(Outputs), .SumBits(SumBits)) u_accumulators (
    .clk_i,
    .first_i(first),
    .last_i(last),
    .active_i(active),
    .dots_i(dots),
    .scales_i(dot_scales),
    .exponent_i(exponent),
    .sums_o
  );

endmodule
