#include "compiler/quantize/distribution.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace hardwire {
namespace {

Eigen::Map<const Eigen::ArrayXf> as_array(std::span<const float> values) { return {values.data(), std::ssize(values)}; }

// Probabilities, over that of the likeliest token.
struct Odds {
  explicit Odds(std::span<const float> logits) : peak(as_array(logits).maxCoeff()) {
    constexpr float kFloor = -60;  // Denormals would add nothing, slowly.
    odds = (as_array(logits) - peak).max(kFloor).exp();
    total = odds.cast<double>().sum();
  }
  double log_sum_exp() const { return peak + std::log(total); }

  float peak;
  Eigen::ArrayXf odds;
  double total;
};

}  // namespace

double log_sum_exp(std::span<const float> logits) { return Odds(logits).log_sum_exp(); }

double kl_divergence(std::span<const float> reference, std::span<const float> other) {
  const Odds truth(reference);
  const double gap = (truth.odds * (as_array(reference) - as_array(other))).cast<double>().sum() / truth.total;
  return std::max(gap - truth.log_sum_exp() + log_sum_exp(other), 0.0);
}

std::vector<float> fisher_gradients(std::span<const float> logits, int64_t rows, Random& random, ThreadPool& pool) {
  const int64_t vocabulary = std::ssize(logits) / rows;
  std::vector<uint64_t> seeds(rows);
  for (uint64_t& seed : seeds) seed = random.next();
  std::vector<float> gradients(logits.size());
  pool.parallel_for(rows, [&](int64_t row) {
    const Odds odds(logits.subspan(row * vocabulary, vocabulary));
    const Eigen::ArrayXf chances = odds.odds / static_cast<float>(odds.total);
    Eigen::Map<Eigen::ArrayXf> gradient(&gradients[row * vocabulary], vocabulary);
    Random signs(seeds[row]);
    for (float& value : gradient) value = static_cast<float>(signs.next() & 2) - 1;
    gradient *= chances.sqrt();
    gradient -= chances * gradient.sum();
  });
  return gradients;
}

int draw_token(std::span<const float> logits, double uniform) {
  const Odds odds(logits);
  double remaining = uniform * odds.total;
  int token = 0;
  while (token + 1 < odds.odds.size() && (remaining -= odds.odds[token]) >= 0) ++token;
  return token;
}

}  // namespace hardwire
