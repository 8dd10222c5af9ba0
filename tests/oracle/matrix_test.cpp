// Matrices against the oracle, on every instruction set: exhaustively where operands are few, and on seeded extremes.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "models/numerics/linear.h"
#include "tests/models/numerics/emulated_vnni.h"
#include "tests/oracle/twins.h"
#include "tests/support/files.h"

namespace hardwire::testing {
namespace {

using oracle::Counts;

// How weights of 1 to 8 bits fall on lanes of 3 bits, and of 4.
std::vector<Ints> plane_splits() {
  return {{1}, {2}, {3}, {4}, {3, 1}, {3, 2}, {4, 1}, {3, 3}, {4, 2}, {3, 3, 1}, {4, 3}, {3, 3, 2}, {4, 4}};
}

// Sums of levels on each side of the limit between the AVX2 loops, and the widest.
std::vector<std::pair<int, int>> level_ranges() { return {{-16, 16}, {-17, 16}, {-16, 17}, {-128, 127}}; }

Ints all_from(int low, int high) {
  Ints all(high - low + 1);
  std::iota(all.begin(), all.end(), low);
  return all;
}

Block uniform_block(int mantissa, int exponent) {
  Block block{.exponent = exponent};
  block.values.fill(static_cast<int8_t>(mantissa));
  return block;
}

// The first code selects range.first, and the last range.second. Factors are 1, so no rounding hides a wrong bit.
QuantizedMatrix blank_matrix(const Matrix& shape, std::pair<int, int> range, Random& random) {
  QuantizedMatrix matrix(shape);
  for (size_t plane = 0; plane < shape.planes.size(); ++plane) {
    const int left = static_cast<int>(shape.planes.size() - plane), low = range.first / left,
              high = range.second / left;
    for (int8_t& level : matrix.levels[plane]) level = static_cast<int8_t>(between(random, low, high));
    matrix.levels[plane][0] = static_cast<int8_t>(low);
    matrix.levels[plane][(1 << shape.planes[plane]) - 1] = static_cast<int8_t>(high);
    range = {range.first - low, range.second - high};
  }
  std::ranges::fill(matrix.factors, Factor{1, 0});
  return matrix;
}

class OracleMatrix : public ::testing::Test {
 protected:
  // Both sides read the matrix from a ROM file.
  void compare(const Matrix& shape, const QuantizedMatrix& matrix, const std::vector<std::vector<Block>>& inputs) {
    const Program program{.matrices = {shape}};
    RomWriter writer(folder_ / "rom", program);
    writer.write(0, matrix);
    writer.finish();
    const Rom rom(folder_ / "rom", program);
    const oracle::Rows rows = oracle::read_rom(folder_ / "rom", program).matrices[0];
    SCOPED_TRACE("planes " + ::testing::PrintToString(shape.planes) + ", columns " + std::to_string(shape.columns));

    const int row = between(random_, 0, shape.rows - 1);
    for (int c = 0; c < shape.columns; ++c)
      ASSERT_EQ(rows[row].weights[c], matrix.level(matrix.codes[row * shape.columns + c]));
    Counts counts;
    Values embedding(shape.columns);
    const int64_t saturated = embed(rom.matrix(0), row, embedding);
    ASSERT_EQ(embedding, oracle::embed(rows[row], counts));
    ASSERT_EQ(saturated, std::exchange(counts["matrix"], 0));

    std::vector<Values> expected;
    expected.reserve(inputs.size());
    for (const auto& input : inputs) expected.push_back(oracle::linear(rows, plain(input), counts));
    std::map<std::string_view, Kernels> sets;
    for (const InstructionSet set : supported_sets()) sets[to_string(set)] = kernels_for(set);
    if (emulated_vnni_kernels().multiply_panel != nullptr && matrix.codes.size() * inputs.size() < kEmulatedProducts)
      sets["emulated VNNI"] = emulated_vnni_kernels();
    for (const auto& [name, kernels] : sets) {
      std::vector outputs(inputs.size(), Values(shape.rows, -1));
      const std::vector<std::span<const Block>> from(inputs.begin(), inputs.end());
      const std::vector<std::span<Wide>> to(outputs.begin(), outputs.end());
      ThreadPool pool(between(random_, 1, 3));
      ASSERT_EQ(linear(rom.matrix(0), from, to, kernels, pool), counts["matrix"]) << name;
      ASSERT_EQ(outputs, expected) << name << " on " << pool.threads() << " threads";
    }
  }

  // A row for each code and scale, and a token for each activation. Each fills its group, as overflow would need.
  void sweep(const Ints& planes, const Ints& scales, const Ints& activations) {
    const int codes = 1 << weight_bits(planes);
    const Matrix shape{"m", codes * static_cast<int>(scales.size()), kBlockSize, planes};
    std::vector<std::vector<Block>> inputs;
    for (const int activation : activations) inputs.push_back({uniform_block(activation, 0)});
    for (const auto& range : level_ranges()) {
      QuantizedMatrix matrix = blank_matrix(shape, range, random_);
      for (int64_t row = 0; row < shape.rows; ++row) {
        std::fill_n(&matrix.codes[row * kBlockSize], kBlockSize, row % codes);
        matrix.scales[row] = static_cast<int8_t>(scales[row / codes]);
      }
      compare(shape, matrix, inputs);
    }
  }

  Random random_{1};

 private:
  static constexpr size_t kEmulatedProducts = 150'000;  // The emulation is slow.
  TempFolder folder_;
};

TEST_F(OracleMatrix, EveryCodeScaleAndActivationUpToFourBits) {
  for (const Ints& planes : plane_splits()) {
    if (weight_bits(planes) <= 4) sweep(planes, all_from(-32, 31), all_from(-127, 127));
  }
}

TEST_F(OracleMatrix, EveryCodeWithEveryScaleAndWithEveryActivation) {
  for (const Ints& planes : plane_splits()) {
    sweep(planes, all_from(-32, 31), {-127, 127});
    sweep(planes, {-32}, all_from(-127, 127));
  }
}

TEST_F(OracleMatrix, LargestSumsOfTheLongestRows) {
  for (const Ints& planes : {Ints{3}, Ints{4, 4}}) {
    const Matrix shape{"m", 4, kMaxColumns, planes};
    QuantizedMatrix matrix = blank_matrix(shape, planes.size() == 1 ? level_ranges()[0] : level_ranges()[3], random_);
    std::fill_n(matrix.codes.begin(), 2 * kMaxColumns, planes.size() == 1 ? 7 : 255);
    std::ranges::fill(matrix.scales, -32);
    matrix.factors = {{32767, 46}, {-32768, 0}, {-32768, 46}, {32767, 63}};
    for (const int exponent : {0, kMaxExponent}) {
      const std::vector high(matrix.groups(), uniform_block(127, exponent));
      compare(shape, matrix, {high});
      compare(shape, matrix, {high, std::vector(matrix.groups(), uniform_block(-127, exponent))});
    }
  }
}

TEST_F(OracleMatrix, SeededShapesAndBatches) {
  for (int trial = 0; trial < 300 && !HasFailure(); ++trial) {
    const bool large = trial % 30 == 0;
    const Matrix shape{"m",
                       between(random_, 1, large ? 700 : 70),
                       between(random_, 1, large ? 700 : 140),
                       pick(random_, plane_splits()),
                       {.bias = trial % 2 == 0 ? "bias" : ""}};
    QuantizedMatrix matrix = blank_matrix(shape, pick(random_, level_ranges()), random_);
    const int last_code = (1 << weight_bits(shape.planes)) - 1;
    for (uint8_t& code : matrix.codes) code = often_extreme(random_, 0, last_code);
    for (int8_t& scale : matrix.scales) scale = static_cast<int8_t>(often_extreme(random_, -32, 31));
    for (Factor& factor : matrix.factors) {
      factor.multiplier = static_cast<int16_t>(often_extreme(random_, -32768, 32767) >> pick(random_, Ints{0, 14}));
      factor.shift = static_cast<int16_t>(between(random_, 0, 63));
    }
    matrix.biases = random_values(random_, static_cast<int>(matrix.biases.size()));
    std::vector inputs(pick(random_, Ints{1, between(random_, 2, 9), between(random_, 2, trial % 3 == 0 ? 70 : 9)}),
                       std::vector<Block>(matrix.groups()));
    for (auto& input : inputs) {
      const int top = often_extreme(random_, 0, kMaxExponent);
      for (Block& block : input) block.exponent = often_extreme(random_, 0, top);
      for (int c = 0; c < shape.columns; ++c)
        input[c / kBlockSize].values[c % kBlockSize] = static_cast<int8_t>(often_extreme(random_, -127, 127));
    }
    compare(shape, matrix, inputs);
  }
}

}  // namespace
}  // namespace hardwire::testing
