// Every instruction set against plain integer arithmetic.
#include <gtest/gtest.h>

#include <algorithm>

#include "models/numerics/attention.h"
#include "models/numerics/fixed_point.h"
#include "models/numerics/linear.h"
#include "models/numerics/vector_ops.h"
#include "tests/models/numerics/emulated_vnni.h"
#include "tests/models/numerics/random_values.h"
#include "tests/support/files.h"

namespace hardwire::testing {
namespace {

using Blocks = std::vector<Block>;

Matrix shape_of(int rows, int columns, const std::vector<int>& planes) {
  return {"weights", rows, columns, planes, {.bias = rows % 2 == 1 ? "bias" : ""}};
}

Rom rom_of(const TempFolder& folder, const QuantizedMatrix& matrix) {
  const Program program{.matrices = {shape_of(matrix.rows, matrix.columns, matrix.planes)}};
  RomWriter writer(folder / "rom", program);
  writer.write(0, matrix);
  writer.finish();
  return {folder / "rom", program};
}

// One weight at a time, from the unpacked matrix.
Wide plain_row(const QuantizedMatrix& matrix, int row, const Blocks& input, int64_t& saturations) {
  Int128 sum = 0;
  for (int column = 0; column < matrix.columns; ++column) {
    const Block& block = input[column / 32];
    const Int128 weight = matrix.level(matrix.codes[row * matrix.columns + column]);
    sum += weight * matrix.scales[row * matrix.groups() + column / 32] * block.values[column % 32] << block.exponent;
  }
  const auto [multiplier, shift] = matrix.factors[row];
  sum = ((sum * multiplier + (Int128{1} << shift >> 1)) >> shift) + (matrix.biases.empty() ? 0 : matrix.biases[row]);
  saturations += sum > kWideMax || sum < -kWideMax;
  return static_cast<Wide>(std::clamp<Int128>(sum, -kWideMax, kWideMax));
}

class EachKernel : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "emulated_vnni") kernels_ = emulated_vnni_kernels();
    for (const InstructionSet set : kInstructionSets) {
      if (to_string(set) == GetParam() && is_supported(set)) kernels_ = kernels_for(set);
    }
    if (kernels_.multiply_panel == nullptr) GTEST_SKIP() << "this computer cannot run " << GetParam();
  }

  void expect_plain_results(const QuantizedMatrix& matrix, const std::vector<Blocks>& inputs, int threads = 1) {
    const TempFolder folder;
    const Rom rom = rom_of(folder, matrix);
    std::vector outputs(inputs.size(), std::vector<Wide>(matrix.rows));
    ThreadPool pool(threads);
    const int64_t counted = linear(rom.matrix(0), std::vector<std::span<const Block>>(inputs.begin(), inputs.end()),
                                   std::vector<std::span<Wide>>(outputs.begin(), outputs.end()), kernels_, pool);
    int64_t saturations = 0;
    for (size_t token = 0; token < inputs.size(); ++token) {
      for (int row = 0; row < matrix.rows; ++row) {
        ASSERT_EQ(outputs[token][row], plain_row(matrix, row, inputs[token], saturations)) << token << ", " << row;
      }
    }
    EXPECT_EQ(counted, saturations);
  }

  std::vector<Blocks> random_inputs(int tokens, int columns) {
    std::vector inputs(tokens, Blocks(block_count(columns)));
    for (Blocks& input : inputs) {
      quantize(normal_values(random_, columns, 1), input);
      for (Block& block : input) block.exponent = static_cast<int>(random_.between(0, kMaxExponent));
    }
    return inputs;
  }

  Kernels kernels_{};
  Random random_{1};
};

INSTANTIATE_TEST_SUITE_P(, EachKernel, ::testing::Values("portable", "avx2", "avx512_vnni", "emulated_vnni"),
                         [](const auto& test) { return test.param; });

TEST_P(EachKernel, MultipliesExactlyAtEveryWidthAndBatchSize) {
  const std::vector<std::vector<int>> widths = {{2},    {3},    {4},       {3, 1}, {3, 2},
                                                {3, 3}, {4, 3}, {3, 3, 1}, {4, 4}, {3, 3, 2}};
  for (const std::vector<int>& planes : widths) {
    for (const int level_limit : {kNarrowLevel, INT8_MAX}) {
      for (const int tokens : {1, 2, 35}) {
        const int rows = static_cast<int>(random_.between(1, 35)), columns = static_cast<int>(random_.between(1, 100));
        QuantizedMatrix matrix = random_matrix(random_, shape_of(rows, columns, planes), level_limit);
        matrix.factors[0].shift = static_cast<int16_t>(random_.between(0, kMaxFactorShift));
        expect_plain_results(matrix, random_inputs(tokens, columns));
      }
    }
  }
}

TEST_P(EachKernel, MultipliesExactlyOnSeveralThreads) {
  expect_plain_results(random_matrix(random_, shape_of(1501, 600, {3}), kNarrowLevel), random_inputs(2, 600), 3);
}

TEST_P(EachKernel, NoPartialSumOverflowsAtTheExtremes) {
  for (const int level : {kNarrowLevel, kNarrowLevel + 1, 127}) {
    for (const int columns : {32, kMaxColumns}) {
      QuantizedMatrix matrix(shape_of(2, columns, {3}));
      matrix.levels[0] = {static_cast<int8_t>(level), static_cast<int8_t>(level == 127 ? -128 : -level)};
      std::fill_n(matrix.codes.begin(), columns, 1);
      std::ranges::fill(matrix.scales, kMinGroupScale);
      std::ranges::fill(matrix.factors, Factor{INT16_MIN, static_cast<int16_t>(columns == 32 ? 33 : 44)});
      Block high{.exponent = kMaxExponent}, low = high;
      high.values.fill(127);
      low.values.fill(-127);
      expect_plain_results(matrix, {Blocks(matrix.groups(), high)});
      expect_plain_results(matrix, {Blocks(matrix.groups(), low), Blocks(matrix.groups(), high)});
    }
  }
}

TEST_P(EachKernel, AttendsAsThePortableKernelDoesHoweverTheContextIsCut) {
  for (int trial = 0; trial < 120; ++trial) {
    const int head_dim = std::array{2, 8, 64, 84, 128, kMaxHeadDim}[trial % 6];
    const int bits = static_cast<int>(random_.between(kMinKvBits, kMaxKvBits));
    const double size = std::exp2(random_.between(-14, 16));
    // Some trials give every mantissa its largest value, and all positions the same weight.
    const auto draw = [&] {
      if (trial % 5 == 0) return std::vector<Wide>(head_dim, encode_wide(size) - 1);
      return normal_values(random_, head_dim, size / static_cast<double>(random_.between(1, 30)));
    };
    std::vector<KvTile> tiles(head_dim == 8 ? 70 : 3, KvTile(head_dim));
    std::vector<KvRun> context, by_position;
    for (KvTile& tile : tiles) {
      for (int slot = 0; slot < KvTile::kSlots; ++slot) tile.store(slot, draw(), draw(), bits);
      const auto first = static_cast<int>(random_.between(0, 15)),
                 end = static_cast<int>(random_.between(first + 1, 16));
      context.push_back(trial % 10 < 7 ? KvRun{&tile, 0, KvTile::kSlots} : KvRun{&tile, first, end});
      for (int slot = context.back().first; slot < context.back().end; ++slot)
        by_position.push_back({&tile, slot, slot + 1});
    }
    std::ranges::reverse(by_position);
    const std::vector<Wide> query = draw();
    std::vector<Wide> output(head_dim), expected(head_dim);
    const auto counted = attend(query, context, bits, output, kernels_);
    const auto plain = attend(query, by_position, bits, expected, kernels_for(InstructionSet::kPortable));
    ASSERT_EQ(output, expected) << trial;
    ASSERT_EQ(counted.scores, plain.scores) << trial;
  }
}

TEST(Matrix, EmbedAndLinearMatchTheDecodedWeights) {
  Random random(2);
  const TempFolder folder;
  const QuantizedMatrix matrix = random_matrix(random, shape_of(21, 172, {3, 3, 2}), INT8_MAX);
  const Rom rom = rom_of(folder, matrix);
  std::vector<Wide> input = normal_values(random, 172, 1), output(21), embedded(172);
  Blocks blocks(6);
  quantize(input, blocks);
  dequantize(blocks, input);
  ThreadPool pool(1);
  linear(rom.matrix(0), std::array{std::span<const Block>(blocks)}, std::array{std::span(output)},
         kernels_for(best_instruction_set()), pool);
  for (int row = 0; row < 21; ++row) {
    std::vector<float> weights(172);
    matrix.decode_row(row, weights);
    embed(rom.matrix(0), row, embedded);
    double sum = to_real(matrix.biases[row]);
    for (int i = 0; i < 172; ++i) {
      sum += weights[i] * to_real(input[i]);
      ASSERT_NEAR(to_real(embedded[i] - matrix.biases[row]), weights[i], 8e-6);  // Half a step.
    }
    EXPECT_NEAR(to_real(output[row]), sum, 9e-6);
  }
}

}  // namespace
}  // namespace hardwire::testing
