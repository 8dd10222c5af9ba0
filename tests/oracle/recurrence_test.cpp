// The convolution and the gated delta rule against the oracle, over whole sequences.
#include "models/numerics/recurrence.h"

#include <gtest/gtest.h>

#include "tests/oracle/twins.h"

namespace hardwire::testing {
namespace {

TEST(Oracle, SeededConvolutions) {
  Random random(7);
  int64_t saturations = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const int channels = between(random, 1, 9), taps = often_extreme(random, 2, 7);
    const std::vector<Factor> gain = random_factors(random, channels * taps);
    Values recent(gain.size() - channels), y(channels);
    std::vector<Values> inputs;
    for (int position = 0; position < 12; ++position) {
      inputs.push_back(random_values(random, channels));
      oracle::Counts counts;
      const int64_t saturated = convolve(inputs.back(), gain, recent, y);
      ASSERT_EQ(y, oracle::convolve(plain(gain), inputs, counts)) << trial << ", position " << position;
      ASSERT_EQ(saturated, counts["state"]) << trial;
      saturations += saturated;
    }
  }
  EXPECT_GT(saturations, 100);
}

TEST(Oracle, AConvolutionWhoseSumNeedsMoreThan64Bits) {
  for (const int taps : {12000, kMaxColumns}) {
    const std::vector<Factor> gain(taps, {INT16_MIN, 0});
    Values recent(taps - 1, -kWideMax), y(1);
    oracle::Counts counts;
    EXPECT_EQ(convolve(Values{-kWideMax}, gain, recent, y), 1);
    EXPECT_EQ(y, oracle::convolve(plain(gain), std::vector(taps, Values{-kWideMax}), counts));
    EXPECT_EQ(y, Values{kWideMax});
  }
}

// One head, in the product and in the oracle.
class DeltaTwins {
 public:
  DeltaTwins(int head_dim, int columns, Factor rate) : rate_(rate), state_(size_t{1} * head_dim * columns) {}

  void step(const oracle::DeltaInputs& in) {
    Values y(in.value.size()), expected_state;
    saturations += gated_delta({in.query, in.key, in.value, in.step[0], in.strength[0], rate_}, state_, y);
    ASSERT_EQ(y, oracle::gated_delta(states_, plain(std::vector{rate_}), static_cast<int>(in.key.size()), in, counts_));
    ASSERT_EQ(saturations, counts_["state"]);
    for (const Values& row : states_[0]) expected_state.insert(expected_state.end(), row.begin(), row.end());
    ASSERT_EQ(state_, expected_state);
  }

  int64_t saturations = 0;

 private:
  Factor rate_;
  Values state_;
  std::vector<oracle::HeadState> states_;
  oracle::Counts counts_;
};

TEST(Oracle, SeededGatedDelta) {
  Random random(8);
  std::array<int64_t, 2> saturations{};
  for (int trial = 0; trial < 600; ++trial) {
    const bool extreme = trial % 2 == 1;
    const int head_dim = trial % 200 < 2 ? kMaxHeadDim : between(random, 1, 12), columns = between(random, 1, 5);
    const auto values = [&](int count, double deviation) {
      return extreme && between(random, 0, 2) > 0 ? random_values(random, count)
                                                  : normal_values(random, count, deviation);
    };
    DeltaTwins head(head_dim, columns,
                    extreme ? random_factors(random, 1)[0] : encode_factor(std::exp(3 - 9 * random.uniform())));
    const double unit = 0.5 / std::sqrt(head_dim);
    for (int position = 0; position < 20; ++position) {
      ASSERT_NO_FATAL_FAILURE(
          head.step({values(head_dim, unit), values(head_dim, unit), values(columns, 2), values(1, 5), values(1, 3)}))
          << trial << ", position " << position;
    }
    saturations[extreme] += head.saturations;
  }
  EXPECT_EQ(saturations[0], 0);
  EXPECT_GT(saturations[1], 1000);
}

// A key longer than sqrt(2) overshoots, so with no decay the state grows until it saturates, and stays there.
TEST(Oracle, ALongRecurrenceThatDiverges) {
  DeltaTwins head(4, 2, {0, 0});
  for (int position = 0; position < 3000; ++position) {
    ASSERT_NO_FATAL_FAILURE(head.step({Values(4, 1 << 24), Values(4, 46500), {65536, -3}, {0}, {kWideMax}}))
        << position;
    if (position == 100) {
      EXPECT_EQ(head.saturations, 0);
    }
  }
  EXPECT_GT(head.saturations, 100);
}

TEST(Oracle, GatedDeltaAtItsLargestSums) {
  DeltaTwins head(kMaxHeadDim, 2, {0, 0});
  for (const int64_t key : Values{65536, kWideMax, -kWideMax, kWideMax, 1}) {
    ASSERT_NO_FATAL_FAILURE(head.step(
        {Values(kMaxHeadDim, kWideMax), Values(kMaxHeadDim, key), {kWideMax, -kWideMax}, {kWideMax}, {kWideMax}}));
  }
  EXPECT_GT(head.saturations, kMaxHeadDim);
}

}  // namespace
}  // namespace hardwire::testing
