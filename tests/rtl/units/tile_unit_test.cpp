// The tile unit against models/numerics, and one tile of the 8B chip.
#include <gmock/gmock.h>

#include <deque>

#include "compiler/emit/compile.h"
#include "models/numerics/linear.h"
#include "sim/verilated/unit_bench.h"
#include "tests/rtl/seed.h"
#include "tests/rtl/units/tile_chip.h"

namespace hardwire::testing {
namespace {

using Pace = UnitBench::Pace;

// Levels, scales, multipliers and biases at the ends of their ranges, and every shift. A row has one code and one
// scale, so that its sum can reach the accumulator's ends.
QuantizedMatrix extreme_weights(Random& random, const Matrix& shape) {
  QuantizedMatrix matrix(shape);
  const auto either = [&](int64_t low, int64_t high) { return random.next() % 2 == 0 ? low : high; };
  const auto planes = static_cast<int>(shape.planes.size());
  unsigned highest = 0;
  for (int plane = planes - 1; plane >= 0; --plane) {
    matrix.levels[plane] = {static_cast<int8_t>(-128 / planes), static_cast<int8_t>(127 / planes)};
    highest = highest << shape.planes[plane] | 1;
  }
  for (int row = 0; row < matrix.rows; ++row) {
    std::fill_n(&matrix.codes[int64_t{row} * shape.columns], shape.columns, either(0, highest));
    std::fill_n(&matrix.scales[int64_t{row} * matrix.groups()], matrix.groups(),
                either(kMinGroupScale, kMaxGroupScale));
    matrix.factors[row] = {static_cast<int16_t>(either(INT16_MIN, INT16_MAX)),
                           static_cast<int16_t>(random.between(0, kMaxFactorShift))};
  }
  for (Wide& bias : matrix.biases) bias = either(-kWideMax, kWideMax);
  return matrix;
}

std::vector<Block> extreme_blocks(Random& random, int width) {
  std::vector<Block> blocks(block_count(width), {.exponent = random.next() % 4 == 0 ? 0 : kMaxExponent});
  const int8_t mantissa = random.next() % 2 == 0 ? -127 : 127;
  for (int i = 0; i < width; ++i) blocks[i / kBlockSize].values[i % kBlockSize] = mantissa;
  return blocks;
}

// Rows differ only in a small multiplier, so that many give the same result.
QuantizedMatrix tied_weights(Random& random, const Matrix& shape) {
  QuantizedMatrix matrix(shape);
  matrix.levels[0][0] = 1;
  std::ranges::fill(matrix.scales, 1);
  for (Factor& factor : matrix.factors) factor = {static_cast<int16_t>(random.between(-3, 3)), 6};
  return matrix;
}

class RtlTileUnit : public RtlTest, public ::testing::WithParamInterface<TileGeometry> {
 protected:
  void start(TileChip::Weights& weights) {
    chip_ = std::make_unique<TileChip>(GetParam(), random, folder.path(), weights);
    bench_ = std::make_unique<UnitBench>(chip_->design, unit_module(chip_->design, 0, Unit::kTiles), options());
  }

  UnitCommand command(int index, decltype(any_blocks)& blocks = any_blocks) {
    const Program& program = chip_->design.program;
    const Instruction& instruction = program.instructions[index];
    const int columns = program.matrices[index].columns;
    UnitCommand command{index, {{}}};
    for (int first = 0; first < program.buffers[instruction.inputs[0]].width; first += columns) {
      std::ranges::copy(blocks(random, columns), std::back_inserter(command.operands[0].blocks));
    }
    for (int place = 0; place < instruction.active_experts; ++place) {
      command.route.experts.push_back(static_cast<int>(random.between(0, instruction.experts - 1)));
    }
    return command;
  }

  // Each matrix follows each.
  std::vector<UnitCommand> all_pairs(decltype(any_blocks)& blocks = any_blocks) {
    std::vector<UnitCommand> commands;
    for (int first = 0; first < std::ssize(chip_->matrices); ++first) {
      for (int second = 0; second < std::ssize(chip_->matrices); ++second) {
        commands.insert(commands.end(), {command(first, blocks), command(second, blocks)});
      }
    }
    return commands;
  }

  // The bench checks each command's cycles. Returns how many results saturated.
  int64_t expect_exact(const std::vector<UnitCommand>& commands, Pace pace) {
    const Design& design = chip_->design;
    const std::vector<UnitResult> results = bench_->run(commands, pace);
    int64_t saturations = 0;
    for (size_t i = 0; i < commands.size(); ++i) {
      const int index = commands[i].instruction;
      const bool is_head = design.program.instructions[index].opcode == Opcode::kHead;
      const Matrix& matrix = design.program.matrices[index];
      const size_t rows = is_head ? design.program.vocabulary : matrix.rows, blocks = block_count(matrix.columns);
      std::vector<Wide> expected(rows * matrix.active);
      const std::span<const Block> all = commands[i].operands[0].blocks;
      for (int place = 0; place < matrix.active; ++place) {
        const std::span<const Block> input = all.subspan(place * blocks % all.size(), blocks);
        const std::span<Wide> output = std::span(expected).subspan(place * rows, rows);
        saturations += linear(chip_->rom.matrix(index, matrix.copies > 1 ? commands[i].route.experts[place] : 0),
                              {&input, 1}, {&output, 1}, kernels_for(InstructionSet::kPortable), pool_);
      }
      if (is_head) {
        EXPECT_EQ(results[i].candidates, best_candidates(expected, design.arch.sampler.candidates)) << "command " << i;
      } else {
        EXPECT_EQ(results[i].wide, expected) << "command " << i << ", matrix " << index;
      }
    }
    return saturations;
  }

  ThreadPool pool_{1};
  std::unique_ptr<TileChip> chip_;
  std::unique_ptr<UnitBench> bench_;
};

TEST_P(RtlTileUnit, IsExactAtFullRate) {
  start(any_weights);
  expect_exact(all_pairs(), Pace::kFullRate);
}

TEST_P(RtlTileUnit, IsExactWithGapsBetweenCommands) {
  start(any_weights);
  expect_exact(all_pairs(), Pace::kStalls);
}

TEST_P(RtlTileUnit, ExtremeOperandsSaturateAndNeverWrap) {
  start(extreme_weights);
  EXPECT_GT(expect_exact(all_pairs(extreme_blocks), Pace::kFullRate), 0);
}

TEST_P(RtlTileUnit, ResetInMidCommandLeavesNothingBehind) {
  start(any_weights);
  const auto any_command = [&] { return command(static_cast<int>(random.next() % chip_->matrices.size())); };
  for (int round = 0; round < 40; ++round) {
    bench_->interrupt(std::vector{any_command(), any_command()});
    expect_exact({any_command(), any_command()}, Pace::kFullRate);
  }
}

TEST_P(RtlTileUnit, EqualLogitsGoToTheLowestId) {
  start(tied_weights);
  std::vector<UnitCommand> commands(8);
  for (UnitCommand& head : commands) head = command(static_cast<int>(chip_->matrices.size()) - 1);
  expect_exact(commands, Pace::kFullRate);
}

INSTANTIATE_TEST_SUITE_P(Geometries, RtlTileUnit, ::testing::ValuesIn(awkward_tile_geometries()),
                         ::testing::PrintToStringParamName());

// Codes of one plane and of two, which follow each other with no gap.
INSTANTIATE_TEST_SUITE_P(Trellis, RtlTileUnit,
                         ::testing::Values(TileGeometry{
                             "TwoTiles",
                             {"tile.outputs=1", "weights.trellis=true"},
                             1,
                             2,
                             0,
                             {{.rows = 5, .columns = 70, .planes = {3}, .trellis = true},
                              {.rows = 4, .columns = 40, .planes = {3, 2}, .trellis = true}}}),
                         ::testing::PrintToStringParamName());

// What tile (row, column) must hold for a group of outputs at the end of a pass.
std::vector<int64_t> tile_sums(const QuantizedMatrix& matrix, const std::vector<Block>& blocks, const TileGrid& grid,
                               int row, int group) {
  std::vector<int64_t> sums(grid.outputs);
  for (int i = 0; i < grid.outputs && group * grid.outputs + i < matrix.rows; ++i) {
    const int64_t output = group * grid.outputs + i;
    for (int block = row; block < matrix.groups(); block += grid.rows) {
      int64_t dot = 0;
      for (int lane = 0; lane < kBlockSize; ++lane) {
        const uint8_t code = matrix.codes[output * matrix.columns + block * kBlockSize + lane];
        dot += matrix.levels[0][code] * blocks[block].values[lane];
      }
      sums[i] += dot * matrix.scales[output * matrix.groups() + block] * (int64_t{1} << blocks[block].exponent);
    }
  }
  return sums;
}

using RtlRomTile = RtlTest;

// The last tile of the grid, which idles the most, on a layer's down matrix.
TEST_F(RtlRomTile, ComputesItsSliceOfAn8BMatrixAtABlockACycle) {
  constexpr int kTileCycles = 6;
  const Design real = lower(open_model("llama-3.1-8b"), default_architecture());
  const TileGrid grid{real.stages[0].tile_rows, real.stages[0].tile_columns, real.arch.tile.outputs};
  ASSERT_EQ(grid.outputs, 64);
  const int row = grid.rows - 1;
  const int column = grid.columns - 1;
  const MatrixFormat down{4096, 14336, {3}};
  const TileChip chip({"", {"tile.outputs=64", "fabric.lanes=2048"}, grid.rows, grid.columns, 0, {down}}, random,
                      folder.path());
  const QuantizedMatrix& matrix = chip.matrices[0];
  const std::vector<Block> blocks = any_blocks(random, down.columns);

  const Slicing slicing = slice(down, grid);
  const int sum_bits = accumulator_bits(slicing.steps * kBlockSize);
  RtlParameters parameters = {{"Row", row}, {"Column", column}, {"SumBits", sum_bits}};
  const RtlParameters of_unit = tile_unit_parameters(chip.design, 0);
  for (const char* name :
       {"Outputs", "CodeBits", "Trellis", "Matrices", "ScaleWords", "Code0Words", "Code1Words", "Code2Words"}) {
    parameters[name] = of_unit.at(name);
  }
  RtlModel tile({"rom_tile", parameters}, options());
  tile.reset();

  std::deque<std::pair<int64_t, int>> due;  // The cycle in which a group's sums must show.
  int passes_checked = 0;
  const auto tick = [&] {
    tile.eval();
    tile.tick();
    if (due.empty() || due.front().first != tile.cycle()) return;
    std::vector<int64_t> sums(grid.outputs);
    for (int i = 0; i < grid.outputs; ++i) sums[i] = tile.port("sums_o").get_signed(i * sum_bits, sum_bits);
    EXPECT_EQ(sums, tile_sums(matrix, blocks, grid, row, due.front().second)) << "group " << due.front().second;
    due.pop_front();
    ++passes_checked;
  };

  for (const int open : {1, 0}) {
    tile.port("open_i").set(open);
    tick();
  }
  tile.port("reads_i").set(0b1111);
  for (int code = 0; code < 8; ++code) tile.port("levels_i").set(code * kLevelBits, kLevelBits, matrix.levels[0][code]);
  for (int pass = 0; pass < slicing.passes; ++pass) {
    const int group = pass * grid.columns + column;
    for (int step = 0; step < slicing.steps; ++step) {
      const int block = step * grid.rows + row;
      const Block& input = blocks[block % blocks.size()];
      Bits bits;
      for (const int8_t mantissa : input.values) bits.add(mantissa, kActivationBits);
      tile.port("block_i").set(bits.add(input.exponent, kExponentBits));
      tile.port("first_i").set(step == 0 ? 1 : 0);
      tile.port("last_i").set(step == slicing.steps - 1 ? 1 : 0);
      tile.port("active_i").set(block < matrix.groups() && group < group_count(down, grid) ? 1 : 0);
      if (step == slicing.steps - 1) due.emplace_back(tile.cycle() + kTileCycles, group);
      tick();
    }
  }
  tile.port("active_i").set(0);
  for (int cycle = 1; cycle < kTileCycles; ++cycle) tick();
  EXPECT_EQ(passes_checked, slicing.passes);
}

}  // namespace
}  // namespace hardwire::testing
