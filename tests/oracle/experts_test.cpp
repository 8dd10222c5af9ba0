// The router and the sum of the experts against the oracle, and the manual's rules for ties.
#include "models/numerics/experts.h"

#include <gtest/gtest.h>

#include "tests/oracle/twins.h"

namespace hardwire::testing {
namespace {

Values random_logits(Random& random, int count) {
  Values logits = random_values(random, count);
  switch (between(random, 0, 4)) {
    case 0: return logits;
    case 1: return normal_values(random, count, 3);
    case 2:  // Many ties.
      for (int64_t& logit : logits) logit = random.between(-1, 1) << 16;
      return logits;
    case 3:  // Sigmoids of 0, or of a few steps.
      for (int64_t& logit : logits) logit = -random.between(10 << 16, 13 << 16);
      return logits;
    default: return Values(count, pick(random, Values{-kWideMax, 0, kWideMax}));
  }
}

TEST(Oracle, SeededRoutingAndCombining) {
  Random random(6);
  int64_t saturations = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    SCOPED_TRACE(trial);
    const bool largest = trial < 8;
    const int size = largest ? 1 << 10 : often_extreme(random, 1, 9),
              groups = largest ? 16 : often_extreme(random, 1, 8);
    const Router router{trial % 2 == 0, trial % 4 < 2, groups, largest ? 4 : often_extreme(random, 1, groups)};
    const int active = largest ? 1 << 12 : often_extreme(random, 1, size * router.kept_groups);
    const Values logits = random_logits(random, size * groups);
    std::vector<Factor> bias;
    if (trial % 3 > 0) bias = random_factors(random, size * groups);

    const Ints experts = choose_experts(logits, bias, router, active);
    ASSERT_EQ(experts, oracle::route(logits, plain(bias), router, active));
    const Ints weights = expert_weights(logits, experts, router);
    const Values expected_weights = oracle::expert_weights(logits, experts, router);
    ASSERT_EQ(Values(weights.begin(), weights.end()), expected_weights);

    const int width = between(random, 1, 5);
    const Values outputs = random_values(random, active * width);
    const Values shared = trial % 5 < 2 ? Values{} : random_values(random, width);
    Values sums = shared, y(width);
    sums.resize(width);
    for (size_t j = 0; j < weights.size(); ++j)
      add_expert(std::span(outputs).subspan(j * width, width), weights[j], sums);
    oracle::Counts counts;
    const int64_t saturated = saturate_sums(sums, y);
    ASSERT_EQ(y, oracle::combine(outputs, expected_weights, shared, counts));
    ASSERT_EQ(saturated, counts["combine"]);
    saturations += saturated;
  }
  EXPECT_GT(saturations, 100);
}

TEST(Oracle, RoutingRulesOnCasesWorkedOut) {
  const auto expect = [](Values logits, const Router& router, const Ints& experts) {
    for (int64_t& logit : logits) logit *= 65536;
    const int active = static_cast<int>(experts.size());
    EXPECT_EQ(oracle::route(logits, {}, router, active), experts);
    EXPECT_EQ(choose_experts(logits, {}, router, active), experts);
  };
  expect({1, 2, 2, 1}, {}, {1, 2, 0});
  expect({0, 3, 3, 2}, {.groups = 2}, {1, 0});                    // Of equal merits, the first.
  expect({-9, 3, 2, 2}, {.sigmoid = true, .groups = 2}, {2, 3});  // The two highest keys count.
  expect({1, 3, 2}, {.sigmoid = true, .groups = 3, .kept_groups = 2}, {1, 2});
  expect({20, 30, 40}, {.sigmoid = true}, {0, 1});  // All three sigmoids are 1.

  const Values silent(3, -kWideMax);
  const Router router{.sigmoid = true, .normalize = true};
  EXPECT_EQ(oracle::expert_weights(silent, {0, 1}, router), (Values{0, 0}));
  EXPECT_EQ(expert_weights(silent, Ints{0, 1}, router), (Ints{0, 0}));
}

}  // namespace
}  // namespace hardwire::testing
