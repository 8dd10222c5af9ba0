// A token's row of the embedding, as wide values. The first row shows 8 + 2 * Wires cycles after `start_i`, and the
// others follow without gaps.
module vector_embedding
  import isa_pkg::*;
  import hardwire_pkg::*;
#(
  parameter int unsigned Width = 32,
  parameter int unsigned Channels = 64,
  parameter int unsigned Tokens = 512,
  parameter int unsigned Bits = 6,      // The codes of all a weight's planes together.
  parameter int unsigned CodeBits = 3,  // The code of each plane. The last plane has the remainder.
  parameter int unsigned Wires = 1,     // Registers on the way to the ROMs, and on the way back.
  localparam int unsigned TokenBits = index_bits(Tokens)
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 start_i,
  input  logic [TokenBits-1:0] token_i,  // With `start_i`.
  output logic                 valid_o,
  output wide_t [Width-1:0]    row_o,
  input  rom_test_t            test_i,
  output rom_test_t            test_o
);

  localparam int unsigned Beats = ceil_div(Channels, Width);
  localparam int unsigned Groups = ceil_div(smaller(Width, Channels), BlockSize);
  localparam int unsigned Lanes = Groups * BlockSize;
  localparam int unsigned LastPlane = (Bits - 1) / CodeBits;
  localparam int unsigned Levels = (LastPlane << CodeBits) + (1 << (Bits - LastPlane * CodeBits));
  localparam int unsigned WeightBits = LevelBits + GroupScaleBits;
  localparam int unsigned SumBits = WeightBits + WideFractionBits;

  typedef struct packed {
    logic [GroupScaleBits-1:0] scale;
    logic [BlockSize-1:0][Bits-1:0] codes;
  } group_t;

  logic far_start, far_valid;
  logic [TokenBits-1:0] far_token;
  group_t [Groups-1:0] far_groups, groups;
  factor_t far_factor, factor;
  logic [Levels-1:0][LevelBits-1:0] levels;
  rom_test_t rows_test;

  valid_line #(.Cycles(Wires)) u_start (.clk_i, .rst_ni, .data_i(start_i), .data_o(far_start));
  delay_line #(.Bits(TokenBits), .Cycles(Wires)) u_token (.clk_i, .data_i(token_i), .data_o(far_token));

  vector_embedding_rom #(.Tokens(Tokens), .Beats(Beats), .WordBits(Groups * $bits(group_t))) u_rom (
    .clk_i, .rst_ni, .start_i(far_start), .token_i(far_token), .valid_o(far_valid), .weights_o(far_groups),
    .factor_o(far_factor), .test_i, .test_o(rows_test)
  );

  delay_line #(.Bits(Groups * $bits(group_t) + $bits(factor_t)), .Cycles(Wires)) u_back (
    .clk_i, .data_i({far_groups, far_factor}), .data_o({groups, factor})
  );
  valid_line #(.Cycles(Wires + 6)) u_valid (.clk_i, .rst_ni, .data_i(far_valid), .data_o(valid_o));

  tested_rom #(.Bits(Levels * LevelBits), .Words(1), .Name("embedding_levels")) u_levels (
    .clk_i, .rst_ni, .enable_i(start_i), .address_i(1'b0), .data_o(levels), .test_i(rows_test), .test_o
  );

  // A cycle to sum each weight's levels, one for its group's scale, and four for the row's factor.
  logic [Lanes-1:0][LevelBits-1:0] level_d, level_q;
  logic [Groups-1:0][GroupScaleBits-1:0] scale_q;
  logic [Lanes-1:0][WeightBits-1:0] weight_q;
  logic [Lanes-1:0][SumBits-1:0] sum;
  logic [Lanes-1:0][MultiplierBits-1:0] row_multiplier;
  logic [Lanes-1:0][ShiftBits-1:0] row_shift;
  wide_t [Lanes-1:0] no_bias, values;

  function automatic int level_index(logic [Bits-1:0] codes, int plane);
    return int'({plane, CodeBits'(codes >> (plane * CodeBits))});
  endfunction

  always_comb begin
    for (int i = 0; i < Lanes; i++) begin
      level_d[i] = '0;
      for (int plane = 0; plane <= LastPlane; plane++) begin
        level_d[i] += levels[level_index(groups[i/BlockSize].codes[i%BlockSize], plane)];
      end
      sum[i] = {weight_q[i], 16'b0};
      {row_shift[i], row_multiplier[i]} = factor;
      no_bias[i] = '0;
    end
  end

  always_ff @(posedge clk_i) begin
    level_q <= level_d;
    for (int i = 0; i < Groups; i++) scale_q[i] <= groups[i].scale;
    for (int i = 0; i < Lanes; i++) begin
      weight_q[i] <= WeightBits'(signed'(level_q[i])) * WeightBits'(signed'(scale_q[i/BlockSize]));
    end
  end

  row_scale #(.Lanes(Lanes), .SumBits(SumBits)) u_scale (
    .clk_i, .sum_i(sum), .multiplier_i(row_multiplier), .shift_i(row_shift), .bias_i(no_bias), .value_o(values)
  );

  assign row_o = (Width * WideBits)'(values);

endmodule
