// Each operation against real-number mathematics. A bound is a table's error plus the roundings around it.
#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>

#include "models/numerics/attention.h"
#include "models/numerics/fixed_point.h"
#include "models/numerics/sampler.h"
#include "models/numerics/tables.h"
#include "models/numerics/vector_ops.h"
#include "tests/models/numerics/random_values.h"

namespace hardwire::testing {
namespace {

constexpr double kStep = to_real(Wide{1});

TEST(FixedPoint, HalvesRoundUp) {
  EXPECT_EQ(round_shift(5, 1), 3);
  EXPECT_EQ(round_shift(-5, 1), -2);
  EXPECT_EQ(round_shift(-7, 0), -7);
  EXPECT_EQ(round_shift(-7, 1000), 0);
}

TEST(FixedPoint, ScaleIsExactForEveryShiftAndSize) {
  Random random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    const auto value = static_cast<int64_t>(random.next()) >> random.between(0, 63);
    const int64_t multiplier = random.between(-65536, 65536) >> random.between(0, 17), bias = random.between(-9, 9);
    const int shift = static_cast<int>(random.between(-32, 90));
    const Int128 product = Int128{value} * multiplier;
    const Int128 exact = (shift > 0 ? (product + (Int128{1} << (shift - 1))) >> shift : product << -shift) + bias;
    Saturator saturate;
    const Wide result = saturate.scale(value, multiplier, shift, bias);
    ASSERT_EQ(result, static_cast<Wide>(std::clamp<Int128>(exact, -kWideMax, kWideMax)));
    ASSERT_EQ(saturate.count(), result != exact);
  }
}

TEST(Tables, AreTheSameOnEveryMachineAndCloseToTheirFunctions) {
  const auto check = [](const Table& table, double (*function)(double), int entry_sum, double bound) {
    for (int i = 0; i <= Table::kSegments; ++i) {
      entry_sum -= table.entry(i);
      EXPECT_LT(std::abs(table.entry(i) - kTableOne * function(i / 128.0)), 0.499) << i;
    }
    EXPECT_EQ(entry_sum, 0);
    for (int u = 0; u <= kTableOne; ++u) ASSERT_NEAR(table(u), kTableOne * function(1.0 * u / kTableOne), bound) << u;
  };
  check(tables().exp2, [](double t) { return std::pow(2, t) / 2; }, 6100267, 2);
  check(tables().reciprocal, [](double t) { return std::min(1.0, 0.5 / t); }, 7150792, 5);
  check(tables().rsqrt, [](double t) { return std::min(1.0, std::pow(4 * t, -0.5)); }, 6340684, 7);
  check(tables().sigmoid, [](double t) { return (1 + std::tanh(8 * t)) / 2; }, 8074183, 13);
  check(tables().sine, [](double t) { return std::cos((1 - t) * std::numbers::pi / 2); }, 5373054, 3);
  check(
      tables().gelu,
      [](double t) {
        return 1 / (1 + std::exp(-std::sqrt(8 / std::numbers::pi) * (8 * t + 0.044715 * 512 * t * t * t)));
      },
      8019356, 9);
  check(tables().quick_gelu, [](double t) { return (1 + std::tanh(1.702 * 4 * t)) / 2; }, 8010584, 10);
  check(tables().tanh, [](double t) { return 1 - 2 / (1 + std::exp(8 * t)); }, 6968254, 7);
  check(tables().log1p, [](double t) { return t > 0 ? std::log(1 + t) / t : 1; }, 6954844, 2);
  EXPECT_EQ(exp_mantissa(0), 1 << 14);
  EXPECT_LT(exp_mantissa(-1), 1 << 15);
}

TEST(Quantize, UsesTheWholeMantissaAndPadsWithZeros) {
  Random random(2);
  for (const double deviation : {1e-3, 1.0, 1e5}) {
    const std::vector<Wide> values = normal_values(random, 172, deviation);
    std::vector<Block> blocks(6, {.values = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}});
    std::vector<Wide> back(192);
    quantize(values, blocks);
    dequantize(blocks, back);
    for (const Block& block : blocks) {
      EXPECT_GE(std::abs(std::ranges::max(block.values, {}, [](int value) { return std::abs(value); })), 64);
    }
    for (int i = 0; i < 192; ++i) {
      const Block& block = blocks[i / kBlockSize];
      const double steps = std::abs(block.values[i % kBlockSize]) == 127 ? 1 : 0.5;
      ASSERT_NEAR(back[i], i < 172 ? values[i] : 0, std::ldexp(steps, block.exponent));
    }
  }
}

TEST(Quantize, ExtremesKeepTheirSign) {
  Block block;
  quantize(std::vector<Wide>{kWideMax, -kWideMax, 1}, {&block, 1});
  EXPECT_EQ(block, (Block{{127, -127, 0}, kMaxExponent}));
  quantize(std::vector<Wide>{127, -127}, {&block, 1});
  EXPECT_EQ(block, (Block{{127, -127}, 0}));
}

TEST(Norm, MatchesRealNumbersFromTinyEmbeddingsToMassiveChannels) {
  Random random(3);
  for (const int width : {8, 172, 4096}) {
    for (const double massive : {0.0, 1.0, 4e5}) {
      std::vector<Wide> input = normal_values(random, 2 * width, 0.003), output(2 * width);
      std::vector<float> gain(width);
      for (float& channel : gain) channel = static_cast<float>(random.normal() * (1 + massive / 100));
      input[1] = encode_wide(massive);
      gain[1] = 1e-3F;
      if (massive > 1) input[width + 1] = -input[1];
      EXPECT_EQ(norm(input, encode_gain(gain, 1e-5), output), 0);
      for (const int first : {0, width}) {
        double mean_square = 1e-5;
        for (int i = 0; i < width; ++i) mean_square += std::pow(to_real(input[first + i]), 2) / width;
        for (int i = 0; i < width; ++i) {
          const double real = to_real(input[first + i]) * gain[i] / std::sqrt(mean_square);
          ASSERT_NEAR(to_real(output[first + i]), real, 2e-4 * std::abs(real) + kStep / 2);
        }
      }
    }
  }
}

TEST(Norm, TakesExtremeOperands) {
  std::vector<Wide> output(kMaxColumns);
  const QuantizedGain ones = encode_gain(std::vector<float>(kMaxColumns, 1), 0);
  EXPECT_EQ(norm(std::vector<Wide>(kMaxColumns, -kWideMax), ones, output), 0);
  EXPECT_NEAR(to_real(output.back()), -1, 2e-4);
  EXPECT_EQ(norm(std::vector<Wide>(kMaxColumns), ones, output), 0);
  EXPECT_EQ(output.back(), 0);
  EXPECT_EQ(norm(std::vector<Wide>{1, -1}, {{{INT16_MAX, 0}, {INT16_MAX, 0}}}, output), 2);
  EXPECT_EQ(output[1], -kWideMax);
}

TEST(Rope, MatchesRealNumbersAtLongContexts) {
  Random random(4);
  std::vector<double> frequencies(32);
  std::vector<uint32_t> words(32);
  for (int i = 0; i < 32; ++i) frequencies[i] = std::pow(5e5, -i / 32.0);
  std::ranges::transform(frequencies, words.begin(), frequency_word);
  const std::vector<Wide> input = normal_values(random, 128, 300);
  std::vector<Wide> output(128);
  for (const int position : {1, 2, 777, 131071}) {
    EXPECT_EQ(rope(input, words, position, output), 0);
    for (const int head : {0, 64}) {
      for (int i = 0; i < 32; ++i) {
        const double x = to_real(input[head + i]), y = to_real(input[head + i + 32]), angle = position * frequencies[i];
        const double bound = std::hypot(x, y) * (7e-5 + position * std::numbers::pi * 0x1p-32) + kStep;
        ASSERT_NEAR(to_real(output[head + i]), x * std::cos(angle) - y * std::sin(angle), bound);
        ASSERT_NEAR(to_real(output[head + i + 32]), y * std::cos(angle) + x * std::sin(angle), bound);
      }
    }
  }
  rope(input, words, 0, output);
  EXPECT_EQ(output, input);
  EXPECT_EQ(rope(std::vector<Wide>{kWideMax, kWideMax}, std::span(words).first(1), 1, output), 1);
  EXPECT_EQ(output[1], kWideMax);
}

TEST(Swiglu, MatchesRealNumbers) {
  Random random(5);
  for (const double deviation : {0.01, 3.0, 100.0}) {
    const std::vector<Wide> gate = normal_values(random, 1000, deviation), up = normal_values(random, 1000, deviation);
    std::vector<Wide> output(1000);
    EXPECT_EQ(swiglu(gate, up, output), 0);
    for (int i = 0; i < 1000; ++i) {
      const double g = to_real(gate[i]), u = to_real(up[i]);
      const double bound = (2.6e-4 * std::min(std::abs(g), 16.0) + kStep / 2) * std::abs(u) + kStep / 2;
      ASSERT_NEAR(to_real(output[i]), g / (1 + std::exp(-g)) * u, bound);
    }
  }
}

TEST(VectorOps, SaturateAndCountInsteadOfWrapping) {
  const std::vector<Wide> left = {kWideMax, kWideMax, -kWideMax}, right = {kWideMax, -kWideMax, -1};
  std::vector<Wide> output(3);
  EXPECT_EQ(swiglu(left, right, output), 2);
  EXPECT_EQ(output, (std::vector<Wide>{kWideMax, -kWideMax, 0}));
  EXPECT_EQ(add(left, right, output), 2);
  EXPECT_EQ(output, (std::vector<Wide>{kWideMax, 0, -kWideMax}));
}

// The largest error of attention over 300 positions, as a share of the root mean square of its output.
// Position 0 is a sink as real models have: a high score and a tiny value.
double attention_error(int head_dim, int kv_bits) {
  Random random(6);
  const std::vector<Wide> query = normal_values(random, head_dim, 2 / std::sqrt(head_dim));
  std::vector<KvTile> tiles(19, KvTile(head_dim));
  std::vector<KvRun> context;
  std::vector<double> sums(head_dim);
  double total = 0;
  for (int position = 0; position < 300; ++position) {
    std::vector<Wide> key = normal_values(random, head_dim, 1);
    const std::vector<Wide> value = normal_values(random, head_dim, position == 0 ? 0.01 : 10);
    if (position == 0) std::ranges::transform(query, key.begin(), [](Wide channel) { return 3 * channel; });
    tiles[position / 16].store(position % 16, key, value, kv_bits);
    context.push_back({&tiles[position / 16], position % 16, position % 16 + 1});
    double score = 0;
    for (int i = 0; i < head_dim; ++i) score += to_real(query[i]) * to_real(key[i]);
    total += std::exp2(score);
    for (int i = 0; i < head_dim; ++i) sums[i] += std::exp2(score) * to_real(value[i]);
  }
  std::vector<Wide> output(head_dim);
  attend(query, context, kv_bits, output, kernels_for(InstructionSet::kPortable));
  double worst = 0, squares = 0;
  for (int i = 0; i < head_dim; ++i) {
    worst = std::max(worst, std::abs(to_real(output[i]) - sums[i] / total));
    squares += std::pow(sums[i] / total, 2);
  }
  return worst / std::sqrt(squares / head_dim);
}

TEST(Attention, MatchesRealNumbersAsCloselyAsTheCacheAllows) {
  for (const int head_dim : {8, 128}) {
    EXPECT_LT(attention_error(head_dim, 16), 2e-3);
    EXPECT_LT(attention_error(head_dim, 8), 0.1);
    EXPECT_GT(attention_error(head_dim, 4), attention_error(head_dim, 8));
  }
}

TEST(Attention, TakesExtremeOperands) {
  for (const int bits : {kMinKvBits, kMaxKvBits}) {
    const std::vector<Wide> high(8, kWideMax), low(8, -kWideMax);
    KvTile tile(8);
    tile.store(0, low, high, bits);
    tile.store(1, high, low, bits);
    std::vector<Wide> output(8);
    const KvRun both{&tile, 0, 2};
    EXPECT_EQ(attend(high, {&both, 1}, bits, output, kernels_for(InstructionSet::kPortable)).scores, 2);
    EXPECT_NEAR(1.0 * output[0] / kWideMax, std::ldexp(1, 1 - bits) - 1, 2e-4);
  }
}

TEST(Sampler, KeepsTheBestWithTiesToTheLowestId) {
  const std::vector<Wide> logits = {1, 7, -kWideMax, 7, 3, 3, 3};
  EXPECT_EQ(best_candidates(logits, 3), (std::vector<Candidate>{{7, 1}, {7, 3}, {3, 4}}));
  EXPECT_EQ(best_candidates(logits, 64).back(), (Candidate{-kWideMax, 2}));
  EXPECT_EQ(sample(best_candidates(logits, 3), {.seed = 5}, 9), 1);
}

TEST(Sampler, RandomWordsAreThreefry) {
  EXPECT_EQ(random_word(0, 0), 0x6b200159U);  // Random123's known answer.
  EXPECT_NE(random_word(uint64_t{1} << 32, 0), random_word(1, 0));
}

TEST(Sampler, DrawsWithSoftmaxProbabilitiesAfterTopKAndTopP) {
  const std::vector<double> logits = {2, 1.5, 0.25, 0, -1, -3};
  std::vector<Candidate> candidates;
  candidates.reserve(logits.size());
  for (int id = 0; id < 6; ++id) candidates.push_back({encode_wide(logits[id]), id});
  const auto check = [&](Sampling sampling, int kept) {
    constexpr int kDraws = 20000;
    std::vector<int> counts(6);
    for (int position = 0; position < kDraws; ++position) ++counts[sample(candidates, sampling, position)];
    const auto weight = [&](int id) {
      return id < kept ? std::exp(logits[id] * sampling.inverse_temperature / 65536) : 0;
    };
    double total = 0;
    for (int id = 0; id < 6; ++id) total += weight(id);
    for (int id = 0; id < 6; ++id) {
      const double expected = kDraws * weight(id) / total;
      EXPECT_NEAR(counts[id], expected, 4 * std::sqrt(expected)) << id;
    }
  };
  check({.inverse_temperature = 65536, .seed = 1}, 6);
  check({.inverse_temperature = 16384, .top_k = 4, .seed = 2}, 4);
  check({.inverse_temperature = 65536, .top_p = 55000, .seed = 3}, 3);  // The running shares are 0.51, 0.82, 0.90.
  check({.inverse_temperature = 65536, .top_p = 1, .seed = 4}, 1);
}

TEST(Sampler, TakesExtremeOperands) {
  const std::vector<Candidate> candidates = {{kWideMax, 4}, {-kWideMax, 2}};
  for (int position = 0; position < 100; ++position) {
    EXPECT_EQ(sample(candidates, {UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT64_MAX}, position), 4);
    EXPECT_EQ(sample(candidates, {1, 0, 0, 0}, position), 4);
  }
}

}  // namespace
}  // namespace hardwire::testing
