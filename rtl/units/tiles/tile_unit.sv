// Runs OpLinear and OpHead on a grid of ROM tiles.
//
// A command is a run of passes, each as long as its steps or its drain, whichever is longer. After OpLinear the next
// command is taken in the last of those cycles; after OpHead, with `done_o`. A command for experts runs the token's
// copies of its matrix one after another, as if each were a command.
module tile_unit
  import isa_pkg::*;
  import hardwire_pkg::*;
  import tile_pkg::*;
#(
  parameter int unsigned Stage = 0,
  parameter int unsigned Width = 32,
  parameter int unsigned Rows = 3,
  parameter int unsigned Columns = 2,
  parameter int unsigned Outputs = 2,
  parameter int unsigned Wires = 1,  // Registers on the way to the tiles, and as many on the way back.
  parameter int unsigned Sorters = 2,  // At most Width. 0 in a stage without the head.
  parameter int unsigned Candidates = 4,
  parameter int unsigned Experts = 3,  // 0 in a stage without any.
  parameter int unsigned ActiveExperts = 2,  // At least 1.
  parameter int unsigned Trellis = 1,  // 0 leaves the trellis decoders out.
  parameter bit GivesSums = 1,  // 0 leaves `sums_o` at zero.
  // The stage's matrices: their number with all copies, their widest plane, the most input blocks and output groups.
  parameter int unsigned Matrices = 7,
  parameter int unsigned CodeBits = 3,
  parameter int unsigned MaxBlocks = 12,
  parameter int unsigned MaxGroups = 100,
  // The depths of the unit's ROMs, then of the fullest tile's.
  parameter int unsigned LevelWords = 9,
  parameter int unsigned FactorWords = 120,
  parameter int unsigned BiasWords = 20,
  parameter int unsigned ScaleWords = 64,
  parameter int unsigned Code0Words = 96,
  parameter int unsigned Code1Words = 96,
  parameter int unsigned Code2Words = 80,
  parameter int unsigned Code3Words = 0
) (
  input  logic              clk_i,
  input  logic              rst_ni,
  input  logic              command_valid_i,
  output logic              command_ready_o,
  input  command_t          command_i,
  output logic              done_o,
  output tag_t              done_tag_o,
  output address_t          block_address_o,
  input  block_t [Rows-1:0] block_data_i,
  output logic [Width-1:0]  write_mask_o,
  output address_t          write_address_o,
  output wide_t [Width-1:0] write_data_o,
  input  rom_test_t         test_i,
  output rom_test_t         test_o,

  output logic [Width-1:0][63:0] sums_o,  // With a write: its values' unrounded sums, for an all-reduce.

  input  logic [ActiveExperts-1:0][index_bits(Experts)-1:0] experts_i  // Of the offered command's token.
);

  localparam int unsigned Sums = Columns * Outputs;
  localparam int unsigned Lanes = smaller(Width, Sums);
  localparam int unsigned Chunks = ceil_div(Sums, Width);
  localparam int unsigned HeadLanes = Sorters > 0 ? Sorters : Width;
  localparam int unsigned HeadBeats = ceil_div(Sums, HeadLanes);
  localparam int unsigned TileSumBits = 53 + $clog2(ceil_div(MaxBlocks, Rows));  // One block's term has 53.
  localparam int unsigned SumBits = TileSumBits + $clog2(Rows);
  localparam int unsigned BlockBits = $clog2(MaxBlocks + 1);
  localparam int unsigned GroupBits = $clog2(MaxGroups + 1);
  localparam int unsigned RowBits = GroupBits + $clog2(Outputs);
  localparam int unsigned DrainBits = $clog2(HeadBeats + 1);
  localparam int unsigned CountBits = $clog2(Sums + 1);

  typedef logic [index_bits(Matrices)-1:0] matrix_t;
  typedef logic [index_bits(LevelWords)-1:0] level_word_t;
  typedef logic [index_bits(FactorWords)-1:0] factor_word_t;
  typedef logic [index_bits(BiasWords)-1:0] bias_word_t;

  // The command, and its matrix's word of the directory.
  logic take, start, more_copies, head_q, stepper_ready, sorting;
  logic [$bits(command_i.operation.bits)-1:0] weight_bits_q;
  logic [BlockBits-1:0] blocks_q;
  logic [RowBits-1:0] outputs_q;
  address_t operand_q, result_q;
  tag_t tag_q;
  matrix_t matrix;
  struct packed {
    logic own_input;  // Each copy that a token runs reads its own part of the input.
    logic biased;
    bias_word_t bias_word;
    factor_word_t factor_word;
    level_word_t level_word;
    logic [GroupBits-1:0] groups;
  } entry;

  assign command_ready_o = stepper_ready && !sorting && !more_copies;
  assign take = command_valid_i && command_ready_o;
  assign start = take || (stepper_ready && more_copies);

  if (Experts != 0) begin : gen_copies
    localparam int unsigned CopyBits = $clog2(ActiveExperts + 1);

    logic routed;
    logic [CopyBits-1:0] copies_left_q;
    logic [ActiveExperts-1:0][index_bits(Experts)-1:0] next_q;
    matrix_t first, first_copy_q;

    assign routed = command_i.operation.window != '0;
    assign first = matrix_t'(command_i.operation.constant);
    assign more_copies = copies_left_q != '0;
    assign matrix = more_copies ? first_copy_q + matrix_t'(next_q[0]) : first + (routed ? matrix_t'(experts_i[0]) : '0);

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) copies_left_q <= '0;
      else if (take) copies_left_q <= routed ? CopyBits'(ActiveExperts - 1) : '0;
      else if (start) copies_left_q <= copies_left_q - 1'b1;
    end

    always_ff @(posedge clk_i) begin
      if (take) first_copy_q <= first;
      if (start) next_q <= (take ? experts_i : next_q) >> index_bits(Experts);
    end
  end else begin : gen_no_copies
    logic unused_experts;
    assign unused_experts = ^experts_i;
    assign more_copies = 1'b0;
    assign matrix = matrix_t'(command_i.operation.constant);
  end

  always_ff @(posedge clk_i) begin
    if (take) begin
      head_q <= command_i.operation.opcode == OpHead;
      weight_bits_q <= command_i.operation.bits;
      blocks_q <= BlockBits'(ceil_div(32'(command_i.operation.inputs), BlockSize));
      outputs_q <= RowBits'(command_i.operation.outputs);
      operand_q <= command_i.operands[0];
      result_q <= command_i.result;
      tag_q <= command_i.tag;
    end else if (start) begin
      if (entry.own_input) operand_q <= operand_q + address_t'(blocks_q);
      result_q <= result_q + address_t'(outputs_q);
    end
  end

  rom_test_t directory_test, levels_test, grid_test;

  tested_rom #(.Bits($bits(entry)), .Words(Matrices), .Name($sformatf("stage%0d_tiles_directory", Stage))) u_directory (
    .clk_i, .rst_ni, .enable_i(start), .address_i(matrix), .data_o(entry), .test_i, .test_o(directory_test)
  );

  // A step's control signals wait a cycle for the step's blocks and levels.
  logic [BlockBits-1:0] block;
  logic [GroupBits-1:0] group;
  logic [1:0] plane;
  logic first_d, first_q, last_d, last_q, last_pass;
  logic [Rows-1:0] active_rows_d, active_rows_q;
  logic [Columns-1:0] active_columns_d, active_columns_q;
  logic [CodeBits:0] reads_d, reads_q;
  logic [2**CodeBits-1:0][LevelBits-1:0] levels;

  tile_stepper #(
    .Rows(Rows), .Columns(Columns), .CodeBits(CodeBits),
    .BlockBits(BlockBits), .GroupBits(GroupBits), .DrainBits(DrainBits)
  ) u_stepper (
    .clk_i,
    .rst_ni,
    .start_i(start),
    .ready_o(stepper_ready),
    .blocks_i(blocks_q),
    .groups_i(entry.groups),
    .weight_bits_i(weight_bits_q),
    .drain_cycles_i(DrainBits'(head_q ? HeadBeats : Chunks)),
    .block_o(block),
    .group_o(group),
    .plane_o(plane),
    .first_o(first_d),
    .last_o(last_d),
    .last_pass_o(last_pass),
    .active_rows_o(active_rows_d),
    .active_columns_o(active_columns_d),
    .reads_o(reads_d)
  );

  assign block_address_o = operand_q + address_t'(block);

  tested_rom #(.Bits($bits(levels)), .Words(LevelWords), .Name($sformatf("stage%0d_tiles_levels", Stage))) u_levels (
    .clk_i, .rst_ni, .enable_i(active_rows_d[0]), .address_i(entry.level_word + level_word_t'(plane)), .data_o(levels),
    .test_i(directory_test), .test_o(levels_test)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) active_rows_q <= '0;
    else active_rows_q <= active_rows_d;
  end
  always_ff @(posedge clk_i) begin
    {first_q, last_q, active_columns_q, reads_q} <= {first_d, last_d, active_columns_d, reads_d};
  end

  logic [index_bits(Chunks)-1:0] chunk;
  logic [Lanes-1:0][SumBits-1:0] sums;

  tile_grid #(
    .Stage(Stage), .Rows(Rows), .Columns(Columns), .Outputs(Outputs), .CodeBits(CodeBits), .Trellis(Trellis),
    .TileSumBits(TileSumBits), .Lanes(Lanes), .Wires(Wires), .Matrices(Matrices), .ScaleWords(ScaleWords),
    .Code0Words(Code0Words), .Code1Words(Code1Words), .Code2Words(Code2Words), .Code3Words(Code3Words)
  ) u_grid (
    .clk_i,
    .rst_ni,
    .open_i(start),
    .matrix_i(matrix),
    .first_i(first_q),
    .last_i(last_q),
    .active_rows_i(active_rows_q),
    .active_columns_i(active_columns_q),
    .reads_i(reads_q),
    .blocks_i(block_data_i),
    .levels_i(levels),
    .chunk_i(chunk),
    .sums_o(sums),
    .test_i(levels_test),
    .test_o(grid_test)
  );

  // The drain. A result's place is its address, or a logit's id. The head's last passes may want no rows at all.
  logic [RowBits-1:0] row, rows_left;
  factor_word_t words_q;  // The words of factors, and of biases, that earlier passes read.
  logic beat_is_head, last_beat;
  tag_t beat_tag;
  address_t place;
  logic [$clog2(Width)-1:0] lane;
  logic [CountBits-1:0] count;
  wide_t [Lanes-1:0] values;

  assign row = RowBits'(group * Outputs);
  assign rows_left = outputs_q > row ? outputs_q - row : '0;

  always_ff @(posedge clk_i) begin
    if (start) words_q <= '0;
    else if (last_d) words_q <= words_q + factor_word_t'(Chunks);
  end

  tile_drain #(
    .Stage(Stage), .Sums(Sums), .Width(Width), .NarrowLanes(HeadLanes), .SumBits(SumBits),
    .SumCycles(TileCycles + 1 + $clog2(Rows) + 2 * Wires), .FactorWords(FactorWords), .BiasWords(BiasWords)
  ) u_drain (
    .clk_i,
    .rst_ni,
    .pass_i(last_d),
    .narrow_i(head_q),
    .last_i(last_pass && !more_copies),
    .tag_i(tag_q),
    .place_i((head_q ? '0 : result_q) + address_t'(row)),
    .count_i(CountBits'(smaller(32'(rows_left), Sums))),
    .factor_word_i(entry.factor_word + words_q),
    .biased_i(entry.biased),
    .bias_word_i(entry.bias_word + bias_word_t'(words_q)),
    .chunk_o(chunk),
    .sums_i(sums),
    .narrow_o(beat_is_head),
    .last_o(last_beat),
    .tag_o(beat_tag),
    .place_o(place),
    .lane_o(lane),
    .count_o(count),
    .values_o(values),
    .test_i(grid_test),
    .test_o
  );

  if (GivesSums) begin : gen_sums
    logic [Lanes-1:0][SumBits-1:0] written;

    delay_line #(.Bits($bits(sums)), .Cycles(ScaleCycles)) u_sum_delay (.clk_i, .data_i(sums), .data_o(written));
    always_comb for (int i = 0; i < Width; i++) sums_o[i] = i < Lanes ? 64'(signed'(written[i%Lanes])) : '0;
  end else begin : gen_no_sums
    assign sums_o = $bits(sums_o)'(0);
  end

  // The head's sorters. An OpHead command stays in the registers above until `done_o`.
  logic candidate_valid, last_candidate;
  logic [index_bits(Candidates)-1:0] rank;
  wide_t logit;
  logic [RowBits-1:0] id;

  if (Sorters > 0) begin : gen_head
    logic sorting_q;
    logic [Sorters-1:0] valid;
    wide_t [Sorters-1:0] logits;

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) sorting_q <= 1'b0;
      else sorting_q <= take ? command_i.operation.opcode == OpHead : sorting;
    end
    assign sorting = sorting_q && !last_candidate;

    always_comb begin
      for (int i = 0; i < Sorters; i++) begin
        valid[i] = beat_is_head && 32'(count) > i;
        logits[i] = '0;
        for (int from = 0; from + i < Lanes; from += Sorters) if (32'(lane) == from) logits[i] = values[from+i];
      end
    end

    top_logits #(.Sorters(Sorters), .Candidates(Candidates), .IdBits(RowBits)) u_top (
      .clk_i,
      .rst_ni,
      .clear_i(take),
      .valid_i(valid),
      .logits_i(logits),
      .id_i(RowBits'(place)),
      .last_i(last_beat && beat_is_head),
      .valid_o(candidate_valid),
      .rank_o(rank),
      .logit_o(logit),
      .id_o(id),
      .last_o(last_candidate)
    );
  end else begin : gen_no_head
    logic unused_lane;
    assign unused_lane = ^lane;
    assign {sorting, candidate_valid, last_candidate, rank, logit, id} = '0;
  end

  always_comb begin
    for (int i = 0; i < Width; i++) begin
      write_mask_o[i] = !beat_is_head && 32'(count) > i;
      write_data_o[i] = '0;
    end
    write_data_o[Lanes-1:0] = values;
    write_address_o = place;
    if (candidate_valid) begin
      write_mask_o[1:0] = '1;
      write_data_o[1:0] = {wide_t'(id), logit};
      write_address_o = result_q + address_t'({rank, 1'b0});
    end
  end

  assign done_o = last_candidate || (last_beat && !beat_is_head);
  assign done_tag_o = last_candidate ? tag_q : beat_tag;

  handshake_checker #(.Bits($bits(command_t))) u_command_checker (
    .clk_i, .rst_ni, .valid_i(command_valid_i), .ready_i(command_ready_o), .data_i(command_i)
  );
  assert property (@(posedge clk_i)
    take |-> command_i.operation.opcode == OpLinear || (command_i.operation.opcode == OpHead && Sorters > 0))
    else $error("the tile unit does not implement opcode %0d", command_i.operation.opcode);

endmodule
