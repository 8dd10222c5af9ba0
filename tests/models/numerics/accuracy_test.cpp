// Gates, caps, sinks, routers and recurrences against real-number mathematics. Each bound is a little above the
// largest error that its test measures.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "models/numerics/attention.h"
#include "models/numerics/experts.h"
#include "models/numerics/recurrence.h"
#include "models/numerics/tables.h"
#include "models/numerics/vector_ops.h"
#include "tests/models/numerics/random_values.h"

namespace hardwire::testing {
namespace {

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double real_gelu(double x) { return x * logistic(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)); }

class Error {
 public:
  void see(Wide value, double real, double unit = 1) {
    largest_ = std::max(largest_, std::abs(to_real(value) - real) / unit);
  }

  void expect_below(const char* name, double bound) const {
    ::testing::Test::RecordProperty(name, ::testing::PrintToString(largest_));
    EXPECT_LT(largest_, bound) << name;
  }

 private:
  double largest_ = 0;
};

// Errors are in units of the second factor, if that is above 1.
TEST(Accuracy, GatedActivations) {
  Random random(1);
  std::vector<Wide> gate;
  for (Wide x = -(20 << 16); x <= 20 << 16; x += 37) gate.push_back(x);
  const std::vector<Wide> up = normal_values(random, static_cast<int>(gate.size()), 5);
  std::vector<Wide> by_gelu(up.size()), clamped(up.size()), by_sigmoid(up.size());
  EXPECT_EQ(geglu(gate, up, by_gelu), 0);
  EXPECT_EQ(clamped_swiglu(gate, up, 7, clamped), 0);
  glu(gate, up, by_sigmoid);
  Error of_geglu, of_clamped, of_glu;
  for (size_t i = 0; i < up.size(); ++i) {
    const double g = to_real(gate[i]), u = to_real(up[i]), held = std::min(g, 7.0),
                 shifted = std::clamp(u, -7.0, 7.0) + 1;
    of_geglu.see(by_gelu[i], real_gelu(g) * u, std::max(1.0, std::abs(u)));
    of_clamped.see(clamped[i], held * logistic(1.702 * held) * shifted, std::max(1.0, std::abs(shifted)));
    of_glu.see(by_sigmoid[i], logistic(g) * u, std::max(1.0, std::abs(u)));
  }
  of_geglu.expect_below("geglu", 2e-4);
  of_clamped.expect_below("clamped_swiglu", 2e-4);
  of_glu.expect_below("glu", 2.5e-4);
}

// In units of the limit. The table ends at tanh(4), which is 6.7e-4 below 1.
TEST(Accuracy, SoftCapIsCloseAndKeepsTheOrder) {
  Error error;
  for (const double limit : {kMinLimit, 1.0, 30.0, 72.13, kMaxLimit}) {
    const SoftCap cap(limit, kWideFractionBits);
    const Wide end = encode_wide(9 * limit), stride = end / 20011 + 1;
    for (Wide x = -end; x < end; x += stride) {
      error.see(cap(x), limit * std::tanh(to_real(x) / limit), limit);
      ASSERT_LE(cap(x), cap(x + stride)) << x;
    }
  }
  error.expect_below("cap", 8e-4);
}

// The values have a deviation of 1.
TEST(Accuracy, AttentionWithACapAndASink) {
  constexpr int kDim = 16;
  constexpr double kLimit = 6;
  Random random(2);
  Error error;
  for (int trial = 0; trial < 300; ++trial) {
    const std::vector<Wide> query = normal_values(random, kDim, 1);
    const Factor sink = encode_factor(8 * random.normal());
    KvTile tile(kDim);
    std::vector<double> sums(kDim);
    double total = std::exp2(to_real(sink));
    for (int slot = 0; slot < KvTile::kSlots; ++slot) {
      const std::vector<Wide> key = normal_values(random, kDim, 1), value = normal_values(random, kDim, 1);
      tile.store(slot, key, value, kMaxKvBits);
      double score = 0;
      for (int i = 0; i < kDim; ++i) score += to_real(query[i]) * to_real(key[i]);
      const double weight = std::exp2(kLimit * std::tanh(score / kLimit));
      total += weight;
      for (int i = 0; i < kDim; ++i) sums[i] += weight * to_real(value[i]);
    }
    std::vector<Wide> output(kDim - 4);  // As latent attention leaves out the rotated channels.
    attend(query, std::array{KvRun{&tile, 0, KvTile::kSlots}}, kMaxKvBits, output, kernels_for(best_instruction_set()),
           {SoftCap(kLimit, kScoreFractionBits), sink});
    for (size_t i = 0; i < output.size(); ++i) error.see(output[i], sums[i] / total);
  }
  error.expect_below("attention", 4e-4);
}

// The logits have a deviation of 2, and the experts' outputs of 1.
TEST(Accuracy, RoutingAndCombining) {
  constexpr int kExperts = 64, kActive = 8;
  Random random(3);
  Error of_weights, of_sums;
  for (int trial = 0; trial < 2000; ++trial) {
    const Router router{.sigmoid = trial % 2 == 0, .normalize = trial % 4 < 2};
    const std::vector<Wide> logits = normal_values(random, kExperts, 2), outputs = normal_values(random, kActive, 1);
    const std::vector<int> chosen = choose_experts(logits, {}, router, kActive);
    const std::vector<int> weights = expert_weights(logits, chosen, router);
    std::vector<double> scores;
    scores.reserve(kExperts);
    for (const Wide logit : logits)
      scores.push_back(router.sigmoid ? logistic(to_real(logit)) : std::exp(to_real(logit)));
    std::vector<double> ranked = scores;
    std::ranges::sort(ranked, std::greater());
    double total = std::reduce(ranked.begin(), router.normalize ? ranked.begin() + kActive : ranked.end()), real = 0;
    if (router.sigmoid && !router.normalize) total = 1;
    std::array<int64_t, 1> sum{};
    for (int j = 0; j < kActive; ++j) {
      // Sigmoids that round to the same value may swap.
      ASSERT_NEAR(scores[chosen[j]], ranked[j], router.sigmoid ? 3e-5 : 0);
      of_weights.see(weights[j], scores[chosen[j]] / total);
      add_expert(std::span(outputs).subspan(j, 1), weights[j], sum);
      real += scores[chosen[j]] / total * to_real(outputs[j]);
    }
    of_sums.see(sum[0], real);
  }
  of_weights.expect_below("weights", 2.5e-4);
  of_sums.expect_below("combine", 8e-4);
}

TEST(Accuracy, Convolution) {
  constexpr int kTaps = 4;
  Random random(4);
  Error error;
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<Factor> taps(kTaps);
    for (Factor& tap : taps) tap = encode_factor(random.normal());
    const std::vector<Wide> inputs = normal_values(random, 100, 2);
    std::vector<int64_t> recent(kTaps - 1), output(1);
    for (int position = 0; position < 100; ++position) {
      ASSERT_EQ(convolve(std::span(inputs).subspan(position, 1), taps, recent, output), 0);
      double sum = 0;
      for (int back = 0; back < std::min(kTaps, position + 1); ++back)
        sum += to_real(taps[kTaps - 1 - back]) * to_real(inputs[position - back]);
      error.see(output[0], sum * logistic(sum));
    }
  }
  error.expect_below("convolve", 5e-4);
}

// Queries and keys have a length of 1, and values a deviation of 1. The slowest head hardly decays in 4,000 tokens.
TEST(Accuracy, GatedDeltaDoesNotDrift) {
  constexpr size_t kDim = 32;
  Random random(5);
  const auto unit_vector = [&] {
    std::vector<Wide> values = normal_values(random, kDim, 1);
    const double length = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
    for (Wide& value : values) value = encode_wide(static_cast<double>(value) / length);
    return values;
  };
  Error error;
  for (const double rate : {1e-4, 0.02, 1.0, 16.0}) {
    std::vector<int64_t> state(kDim), output(1);
    std::vector<double> real(kDim);
    for (int position = 0; position < 4000; ++position) {
      const std::vector<Wide> query = unit_vector(), key = unit_vector(), value = normal_values(random, 1, 1);
      const DeltaHead head{query,
                           key,
                           value,
                           encode_wide(3 * random.normal() - 2),
                           encode_wide(2 * random.normal()),
                           encode_factor(rate)};
      ASSERT_EQ(gated_delta(head, state, output), 0);
      const double decay = std::exp(-to_real(head.rate) * std::log1p(std::exp(to_real(head.step))));
      double miss = to_real(value[0]), read = 0;
      for (size_t i = 0; i < kDim; ++i) miss -= (real[i] *= decay) * to_real(key[i]);
      for (size_t i = 0; i < kDim; ++i)
        read += (real[i] += to_real(key[i]) * miss * logistic(to_real(head.strength))) * to_real(query[i]);
      error.see(output[0], read);
    }
  }
  error.expect_below("gated_delta", 1e-3);
}

}  // namespace
}  // namespace hardwire::testing
