// Each operation against the oracle: exhaustively where its operands are few, and on seeded extremes beyond.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <utility>

#include "models/numerics/attention.h"
#include "models/numerics/linear.h"
#include "models/numerics/sampler.h"
#include "models/numerics/tables.h"
#include "models/numerics/vector_ops.h"
#include "tests/models/numerics/emulated_vnni.h"
#include "tests/oracle/twins.h"
#include "tests/support/files.h"

namespace hardwire::testing {
namespace {

using oracle::Counts;
using oracle::Values;
using Ints = std::vector<int>;

// How weights of 1 to 8 bits fall on lanes of 3 bits, and of 4.
std::vector<Ints> plane_splits() {
  return {{1}, {2}, {3}, {4}, {3, 1}, {3, 2}, {4, 1}, {3, 3}, {4, 2}, {3, 3, 1}, {4, 3}, {3, 3, 2}, {4, 4}};
}

// Sums of levels on each side of the limit between the AVX2 loops, and the widest.
std::vector<std::pair<int, int>> level_ranges() { return {{-16, 16}, {-17, 16}, {-16, 17}, {-128, 127}}; }

int between(Random& random, int low, int high) { return static_cast<int>(random.between(low, high)); }
int often_extreme(Random& random, int low, int high) {
  return pick(random, Ints{low, high, between(random, low, high), between(random, low, high)});
}

Ints all_from(int low, int high) {
  Ints all(high - low + 1);
  std::iota(all.begin(), all.end(), low);
  return all;
}

// Values of one seeded size, many at its limits or on a rounding tie.
Values random_values(Random& random, int count) {
  const int64_t limit = (int64_t{1} << often_extreme(random, 0, 35)) - 1;
  const int extremes_in_8 = pick(random, Ints{0, 0, 1, 8});
  Values values(count);
  for (int64_t& value : values) {
    value = random.between(-limit, limit);
    if (between(random, 0, 7) < extremes_in_8)
      value = pick(random, Values{limit, limit, -limit, -(limit + 1) / 2, (limit + 1) >> between(random, 1, 17), 0});
  }
  return values;
}

oracle::Blocks plain(const std::vector<Block>& blocks) {
  oracle::Blocks result;
  for (const Block& block : blocks)
    result.push_back({Values(block.values.begin(), block.values.end()), block.exponent});
  return result;
}

oracle::Blocks quantized(const Values& values) {
  std::vector<Block> blocks(block_count(static_cast<int>(values.size())));
  quantize(values, blocks);
  return plain(blocks);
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
    const int codes = 1 << std::accumulate(planes.begin(), planes.end(), 0);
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
    if (std::accumulate(planes.begin(), planes.end(), 0) <= 4) sweep(planes, all_from(-32, 31), all_from(-127, 127));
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
    const int last_code = (1 << std::accumulate(shape.planes.begin(), shape.planes.end(), 0)) - 1;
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

TEST(Oracle, EveryArgumentOfEveryTable) {
  using enum oracle::Function;
  for (int u = 0; u <= 65536; ++u) {
    ASSERT_EQ(tables().exp2(u), oracle::table(kExp2, u)) << u;
    ASSERT_EQ(tables().reciprocal(u), oracle::table(kReciprocal, u)) << u;
    ASSERT_EQ(tables().rsqrt(u), oracle::table(kRsqrt, u)) << u;
    ASSERT_EQ(tables().sigmoid(u), oracle::table(kSigmoid, u)) << u;
    ASSERT_EQ(tables().sine(u), oracle::table(kSine, u)) << u;
  }
}

TEST(Oracle, QuantizingEveryValueOfTwelveBits) {
  for (int64_t x = -2048; x <= 2048; ++x) {
    for (const int64_t neighbour : {0, 128, -256, 2047})
      ASSERT_EQ(quantized({x, neighbour}), oracle::quantize({x, neighbour})) << x << " beside " << neighbour;
  }
}

TEST(Oracle, SeededVectorOperations) {
  Random random(2);
  for (int trial = 0; trial < 1500; ++trial) {
    SCOPED_TRACE(trial);
    const int head_dim = trial % 500 == 0 ? kMaxHeadDim : 2 * between(random, 1, 24);
    const int width = head_dim * (trial == 0 ? kMaxColumns / kMaxHeadDim : between(random, 1, 3));
    const Values a = random_values(random, width), b = random_values(random, width);
    ASSERT_EQ(quantized(a), oracle::quantize(a));

    Values y(width);
    Counts counts, expected = {{"add", 0}, {"swiglu", 0}, {"norm", 0}, {"rope", 0}};
    counts["add"] = add(a, b, y);
    ASSERT_EQ(y, oracle::add(a, b, expected));
    counts["swiglu"] = swiglu(a, b, y);
    ASSERT_EQ(y, oracle::swiglu(a, b, expected));

    QuantizedGain gain{.epsilon = ((int64_t{1} << 48) - 1) >> often_extreme(random, 0, 48)};
    oracle::NormGain plain_gain{.epsilon = gain.epsilon};
    for (int i = 0; i < (trial % 2 == 0 ? width : head_dim); ++i) {
      const int multiplier = often_extreme(random, -32768, 32767), shift = often_extreme(random, 0, 63);
      gain.factors.push_back({static_cast<int16_t>(multiplier), static_cast<int16_t>(shift)});
      plain_gain.factors.push_back({multiplier, shift});
    }
    counts["norm"] = norm(a, gain, y);
    ASSERT_EQ(y, oracle::head_norm(plain_gain, a, expected));

    std::vector<double> frequencies(head_dim / 2);
    std::vector<uint32_t> words;
    for (double& frequency : frequencies) {
      frequency =
          pick<double>(random, {std::exp(3 - 20 * random.uniform()), between(random, 0, 9) * std::numbers::pi / 4});
      words.push_back(frequency_word(frequency));
    }
    const int position = often_extreme(random, 0, (1 << kPositionBits) - 1);
    counts["rope"] = rope(a, words, position, y);
    ASSERT_EQ(y, oracle::rope(frequencies, position, a, expected));
    ASSERT_EQ(counts, expected);
  }
}

TEST(Oracle, SeededAttentionAtEveryKvWidth) {
  Random random(3);
  for (int trial = 0; trial < 780; ++trial) {
    const int bits = kMinKvBits + trial % (kMaxKvBits - kMinKvBits + 1);
    const int head_dim = trial % 60 == 1 ? kMaxHeadDim : 2 * between(random, 1, trial % 60 == 0 ? 4 : 40);
    const int positions = between(random, 1, trial % 60 == 0 ? 2000 : 40);
    const int window = pick(random, Ints{0, between(random, 1, 40)});
    // Keys of one size compete for the softmax. Equal extremes give the largest sums.
    const bool equal = trial % 7 == 0;
    const int count = positions * head_dim;
    const Values keys = equal ? Values(count, -kWideMax) : random_values(random, count);
    const Values query =
        equal ? Values(head_dim, pick(random, Values{-1, 32767, kWideMax})) : random_values(random, head_dim);

    oracle::Cache cache{head_dim, bits};
    std::vector tiles(ceil_div(positions, KvTile::kSlots), KvTile(head_dim));
    for (int p = 0; p < positions; ++p) {
      const auto first = keys.begin() + int64_t{p} * head_dim;
      const Values key(first, first + head_dim), value = equal ? key : random_values(random, head_dim);
      cache.append(key, value);
      tiles[p / KvTile::kSlots].store(p % KvTile::kSlots, key, value, bits);
    }
    std::vector<KvRun> context;
    for (int p = window == 0 ? 0 : std::max(0, positions - window); p < positions; ++p) {
      const int slot = p % KvTile::kSlots;
      if (context.empty() || slot == 0) context.push_back({&tiles[p / KvTile::kSlots], slot, slot});
      ++context.back().end;
    }

    Counts counts;
    const Values expected = oracle::attention(cache, query, positions - 1, window, counts);
    for (const InstructionSet set : supported_sets()) {
      SCOPED_TRACE(std::string(to_string(set)) + ", trial " + std::to_string(trial));
      Values y(head_dim);
      const AttentionSaturations saturated = attend(query, context, bits, y, kernels_for(set));
      ASSERT_EQ(y, expected);
      ASSERT_EQ(saturated.scores, counts["score"]);
      ASSERT_EQ(saturated.outputs, counts["attention"]);
    }
  }
}

TEST(Oracle, SeededSampling) {
  Random random(4);
  for (int trial = 0; trial < 2000; ++trial) {
    const Values logits = random_values(random, between(random, 1, 100));
    const int count = between(random, 1, 80), position = often_extreme(random, 0, (1 << kPositionBits) - 1);
    const std::vector<Candidate> candidates = best_candidates(logits, count);
    const std::vector<oracle::Logit> expected = oracle::best(logits, count);
    ASSERT_TRUE(std::ranges::equal(candidates, expected, {}, &Candidate::id, &oracle::Logit::id)) << trial;
    for (int draw = 0; draw < 5; ++draw) {
      const Sampling sampling = random_sampling(random);
      ASSERT_EQ(sample(candidates, sampling, position), oracle::sample(expected, sampling, position)) << trial;
    }
  }
}

// A draw hides small errors, except where the token is about to change.
TEST(Oracle, SamplingChangesItsTokenAtTheSameLogit) {
  Random random(5);
  for (int trial = 0; trial < 1000; ++trial) {
    const Sampling sampling = random_sampling(random);
    const auto token = [&](Wide gap) { return sample(std::vector<Candidate>{{0, 0}, {-gap, 1}}, sampling, trial); };
    Wide near = 0, far = kWideMax;
    while (far - near > 1) {
      const Wide middle = std::midpoint(near, far);
      (token(middle) == 1 ? near : far) = middle;
    }
    for (const Wide gap : {near, far})
      ASSERT_EQ(token(gap), oracle::sample({{0, 0}, {1, -gap}}, sampling, trial)) << trial;
  }
}

TEST(Oracle, SamplingWithTopPAndTheDrawExactlyOnABoundary) {
  const Values logits(kMaxCandidates, 7);
  Sampling sampling{.inverse_temperature = 65536};
  while (random_word(sampling.seed, 0) % kMaxCandidates != 0) ++sampling.seed;
  EXPECT_EQ(sample(best_candidates(logits, kMaxCandidates), sampling, 0),
            oracle::sample(oracle::best(logits, kMaxCandidates), sampling, 0));

  const Values four(4, 7);
  sampling.top_p = 32768;
  for (int position = 0; position < 20; ++position)
    EXPECT_EQ(sample(best_candidates(four, 4), sampling, position),
              oracle::sample(oracle::best(four, 4), sampling, position));
}

}  // namespace
}  // namespace hardwire::testing
