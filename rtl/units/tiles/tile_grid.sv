// Rows x Columns tiles, and the wires to and from them. A row of tiles shares a block, and a column's sums are added.
//
// Inputs have rom_tile's contract, and reach the tiles Wires cycles later. A pass's sums are numbered across the
// columns, and leave in chunks of Lanes. `chunk_i` may pick a chunk from the pass's last cycle until just before the
// next pass's last cycle. The chunk shows TileCycles + 1 + $clog2(Rows) + 2 * Wires cycles later.
module tile_grid
  import isa_pkg::*;
  import hardwire_pkg::*;
  import tile_pkg::*;
#(
  parameter int unsigned Stage = 0,
  parameter int unsigned Rows = 3,
  parameter int unsigned Columns = 2,
  parameter int unsigned Outputs = 2,
  parameter int unsigned CodeBits = 3,
  parameter int unsigned Trellis = 1,
  parameter int unsigned TileSumBits = 60,
  parameter int unsigned Lanes = 4,
  parameter int unsigned Wires = 1,
  parameter int unsigned Matrices = 7,
  parameter int unsigned ScaleWords = 64,
  parameter int unsigned Code0Words = 96,
  parameter int unsigned Code1Words = 96,
  parameter int unsigned Code2Words = 80,
  parameter int unsigned Code3Words = 0,
  localparam int unsigned SumBits = TileSumBits + $clog2(Rows),
  localparam int unsigned Chunks = ceil_div(Columns * Outputs, Lanes)
) (
  input  logic                                  clk_i,
  input  logic                                  rst_ni,
  input  logic                                  open_i,
  input  logic [index_bits(Matrices)-1:0]       matrix_i,
  input  logic                                  first_i,
  input  logic                                  last_i,
  input  logic [Rows-1:0]                       active_rows_i,
  input  logic [Columns-1:0]                    active_columns_i,
  input  logic [CodeBits:0]                     reads_i,
  input  block_t [Rows-1:0]                     blocks_i,
  input  logic [2**CodeBits-1:0][LevelBits-1:0] levels_i,
  input  logic [index_bits(Chunks)-1:0]         chunk_i,
  output logic [Lanes-1:0][SumBits-1:0]         sums_o,
  input  rom_test_t                             test_i,
  output rom_test_t                             test_o
);

  typedef struct packed {
    logic [index_bits(Matrices)-1:0] matrix;
    logic first;
    logic last;
    logic [Columns-1:0] active_columns;
    logic [CodeBits:0] reads;
    block_t [Rows-1:0] blocks;
    logic [2**CodeBits-1:0][LevelBits-1:0] levels;
  } broadcast_t;

  broadcast_t far;
  logic open;
  logic [Rows-1:0] active_rows;
  logic [index_bits(Chunks)-1:0] chunk;
  logic [Rows-1:0][Lanes-1:0][TileSumBits-1:0] chunks_q;
  logic [Lanes-1:0][SumBits-1:0] sums;
  rom_test_t test[Rows*Columns+1];

  assign test[0] = test_i;
  assign test_o = test[Rows*Columns];

  valid_line #(.Bits(1 + Rows), .Cycles(Wires)) u_valid_wires (
    .clk_i, .rst_ni, .data_i({open_i, active_rows_i}), .data_o({open, active_rows})
  );
  delay_line #(.Bits($bits(far)), .Cycles(Wires)) u_broadcast_wires (
    .clk_i, .data_i({matrix_i, first_i, last_i, active_columns_i, reads_i, blocks_i, levels_i}), .data_o(far)
  );
  delay_line #(.Bits($bits(chunk)), .Cycles(Wires + TileCycles)) u_chunk_wires (
    .clk_i, .data_i(chunk_i), .data_o(chunk)
  );

  for (genvar row = 0; row < Rows; row++) begin : gen_row
    logic [Columns*Outputs-1:0][TileSumBits-1:0] held;
    logic [Chunks-1:0][Lanes-1:0][TileSumBits-1:0] padded;

    for (genvar column = 0; column < Columns; column++) begin : gen_column
      rom_tile #(
        .Stage(Stage),
        .Row(row),
        .Column(column),
        .Outputs(Outputs),
        .CodeBits(CodeBits),
        .Trellis(Trellis),
        .SumBits(TileSumBits),
        .Matrices(Matrices),
        .ScaleWords(ScaleWords),
        .Code0Words(Code0Words),
        .Code1Words(Code1Words),
        .Code2Words(Code2Words),
        .Code3Words(Code3Words)
      ) u_tile (
        .clk_i,
        .rst_ni,
        .open_i(open),
        .matrix_i(far.matrix),
        .first_i(far.first),
        .last_i(far.last),
        .active_i(active_rows[row] && far.active_columns[column]),
        .reads_i(far.reads),
        .block_i(far.blocks[row]),
        .levels_i(far.levels),
        .sums_o(held[column*Outputs+:Outputs]),
        .test_i(test[row*Columns+column]),
        .test_o(test[row*Columns+column+1])
      );
    end

    assign padded = $bits(padded)'(held);
    always_ff @(posedge clk_i) chunks_q[row] <= padded[chunk];
  end

  fold_tree #(.Terms(Rows), .Lanes(Lanes), .Bits(TileSumBits)) u_reduce (.clk_i, .terms_i(chunks_q), .result_o(sums));
  delay_line #(.Bits($bits(sums)), .Cycles(Wires)) u_sum_wires (.clk_i, .data_i(sums), .data_o(sums_o));

endmodule
