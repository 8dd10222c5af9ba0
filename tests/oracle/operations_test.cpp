// The vector unit, attention and the sampler against the oracle: exhaustively where operands are few, and on seeded
// extremes beyond.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <sstream>

#include "models/numerics/attention.h"
#include "models/numerics/sampler.h"
#include "models/numerics/tables.h"
#include "models/numerics/vector_ops.h"
#include "models/support/file.h"
#include "tests/oracle/twins.h"
#include "tests/support/files.h"

namespace hardwire::testing {
namespace {

using oracle::Counts;

oracle::Blocks quantized(const Values& values) {
  std::vector<Block> blocks(block_count(static_cast<int>(values.size())));
  quantize(values, blocks);
  return plain(blocks);
}

TEST(Oracle, EveryArgumentOfEveryTable) {
  using enum oracle::Function;
  for (int u = 0; u <= 65536; ++u) {
    ASSERT_EQ(tables().exp2(u), oracle::table(kExp2, u)) << u;
    ASSERT_EQ(tables().reciprocal(u), oracle::table(kReciprocal, u)) << u;
    ASSERT_EQ(tables().rsqrt(u), oracle::table(kRsqrt, u)) << u;
    ASSERT_EQ(tables().sigmoid(u), oracle::table(kSigmoid, u)) << u;
    ASSERT_EQ(tables().sine(u), oracle::table(kSine, u)) << u;
    ASSERT_EQ(tables().gelu(u), oracle::table(kGelu, u)) << u;
    ASSERT_EQ(tables().quick_gelu(u), oracle::table(kQuickGelu, u)) << u;
    ASSERT_EQ(tables().tanh(u), oracle::table(kTanh, u)) << u;
    ASSERT_EQ(tables().log1p(u), oracle::table(kLog1p, u)) << u;
  }
}

TEST(Oracle, TheManualsRowForEachTable) {
  const std::string page = read_text(source_dir() / "docs/arithmetic.md");
  for (int index = 0; const std::string name :
                      {"exp2", "reciprocal", "rsqrt", "sigmoid", "sine", "gelu", "quick_gelu", "tanh", "log1p"}) {
    const auto entry = [function = static_cast<oracle::Function>(index++)](int i) {
      return oracle::table(function, 512 * i);
    };
    int sum = 0;
    for (int i = 0; i <= 128; ++i) sum += entry(i);
    std::ostringstream cells;
    cells << "| " << entry(0) << ", " << entry(64) << ", " << entry(128) << " | " << sum << " |";
    const size_t row = page.find("| `" + name + "` |");
    EXPECT_LT(page.find(cells.str(), row), page.find('\n', row)) << name << " " << cells.str();
  }
}

TEST(Oracle, SeededSoftCaps) {
  Random random(9);
  for (int trial = 0; trial < 2000; ++trial) {
    const double limit = random_limit(random);
    const int bits = trial % 2 == 0 ? kScoreFractionBits : kWideFractionBits;
    const SoftCap cap(limit, bits);
    const int64_t end = 4 * std::llround(std::ldexp(limit, bits));
    Values values = random_values(random, 8);
    values.insert(values.end(), {end - 1, end, -end - 1, random.between(-end, end), random.between(-end, end)});
    for (const int64_t x : values) ASSERT_EQ(cap(x), oracle::cap(x, bits, limit)) << x << " under " << limit;
  }
}

TEST(Oracle, SeededGatedActivations) {
  Random random(10);
  for (int trial = 0; trial < 2000; ++trial) {
    SCOPED_TRACE(trial);
    const int width = between(random, 1, 40);
    const Values gate = trial % 2 == 0 ? random_values(random, width) : normal_values(random, width, 6);
    const Values up = random_values(random, width);
    const double limit = random_limit(random);
    Values y(width);
    Counts counts;
    int64_t saturated = geglu(gate, up, y);
    ASSERT_EQ(y, oracle::geglu(gate, up, counts));
    ASSERT_EQ(saturated, counts["swiglu"]);
    saturated += clamped_swiglu(gate, up, limit, y);
    ASSERT_EQ(y, oracle::clamped_swiglu(gate, up, limit, counts));
    ASSERT_EQ(saturated, counts["swiglu"]);
    for (const Values& gates : {gate, Values{gate[0]}}) {
      glu(gates, up, y);
      ASSERT_EQ(y, oracle::glu(gates, up));
    }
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
  for (int trial = 0; trial < 1560; ++trial) {
    const int bits = kMinKvBits + trial % (kMaxKvBits - kMinKvBits + 1);
    const int head_dim = trial % 60 == 1 ? kMaxHeadDim : between(random, 1, trial % 60 == 0 ? 8 : 80);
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

    SoftmaxOptions options;
    oracle::AttentionOptions plain_options{.channels = pick(random, Ints{head_dim, between(random, 1, head_dim)})};
    if (between(random, 0, 2) == 0) options.cap.emplace(plain_options.limit = random_limit(random), kScoreFractionBits);
    if (between(random, 0, 2) == 0) {
      options.sink = random_factors(random, 1)[0];
      plain_options.sinks = plain(std::vector{*options.sink});
    }

    Counts counts;
    const Values expected = oracle::attention(cache, query, positions - 1, window, counts, plain_options);
    for (const InstructionSet set : supported_sets()) {
      SCOPED_TRACE(std::string(to_string(set)) + ", trial " + std::to_string(trial));
      Values y(plain_options.channels);
      const AttentionSaturations saturated = attend(query, context, bits, y, kernels_for(set), options);
      ASSERT_EQ(y, expected);
      ASSERT_EQ(saturated.scores, counts["score"]);
      ASSERT_EQ(saturated.outputs, counts["attention"]);
    }
  }
}

// The last bit of a denominator seldom reaches the reciprocal, so this takes many sinks, and large values.
TEST(Oracle, SinksNearTheScores) {
  Random random(11);
  const Values query = {65536};
  for (int trial = 0; trial < 10000; ++trial) {
    oracle::Cache cache{1, kMaxKvBits};
    KvTile tile(1);
    for (int p = 0; p < 3; ++p) {
      const Values key = normal_values(random, 1, 6), value = normal_values(random, 1, 1e4);
      cache.append(key, value);
      tile.store(p, key, value, kMaxKvBits);
    }
    const std::vector<Factor> sink = {encode_factor(4 + 6 * random.normal())};
    Values y(1);
    Counts counts;
    attend(query, std::array{KvRun{&tile, 0, 3}}, kMaxKvBits, y, kernels_for(best_instruction_set()),
           {.sink = sink[0]});
    ASSERT_EQ(y, oracle::attention(cache, query, 2, 0, counts, {.sinks = plain(sink)})) << trial;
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
