#include "compiler/interpret/mixture.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>

namespace hardwire {
namespace {

double logistic(double logit) { return 1 / (1 + std::exp(-logit)); }

std::vector<int> best_first(std::span<const double> keys) {
  std::vector<int> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int place) { return keys[place]; });
  return order;
}

void keep_best_groups(std::span<double> keys, const Router& router) {
  const size_t size = keys.size() / router.groups;
  std::vector<double> merits;
  for (size_t first = 0; first < keys.size(); first += size) {
    const std::vector<int> order = best_first(keys.subspan(first, size));
    merits.push_back(keys[first + order[0]] + (router.sigmoid && size > 1 ? keys[first + order[1]] : 0));
  }
  const std::vector<int> order = best_first(merits);
  for (int rank = router.kept_groups; rank < router.groups; ++rank)
    std::ranges::fill(keys.subspan(order[rank] * size, size), -HUGE_VAL);
}

std::vector<double> weights_of(std::span<const float> logits, std::span<const int> chosen, const Router& router) {
  const double peak = std::ranges::max(logits);
  const auto score = [&](double logit) { return router.sigmoid ? logistic(logit) : std::exp(logit - peak); };
  std::vector<double> weights(chosen.size());
  std::ranges::transform(chosen, weights.begin(), [&](int expert) { return score(logits[expert]); });
  double total = 1;
  if (router.normalize) {
    total = std::reduce(weights.begin(), weights.end(), 1e-20);
  } else if (!router.sigmoid) {
    total = std::transform_reduce(logits.begin(), logits.end(), 0.0, std::plus(), score);
  }
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace

std::vector<int> route_tokens(const Step& step, const Floats& logits, int experts, std::span<const float> bias) {
  std::vector<int> chosen;
  std::vector<double> keys(experts);
  for (size_t first = 0; first < logits.size(); first += experts) {
    for (int expert = 0; expert < experts; ++expert) {
      const double logit = logits[first + expert];
      keys[expert] = (step.router.sigmoid ? logistic(logit) : logit) + (bias.empty() ? 0 : bias[expert]);
    }
    if (step.router.kept_groups < step.router.groups) keep_best_groups(keys, step.router);
    std::copy_n(best_first(keys).begin(), step.active_experts, std::back_inserter(chosen));
  }
  return chosen;
}

Floats combine_experts(const Step& step, const Floats& outputs, const Floats& logits, std::span<const int> chosen,
                       Floats sums) {
  const size_t active = step.active_experts, width = step.width;
  const size_t tokens = chosen.size() / active, experts = logits.size() / tokens;
  sums.resize(tokens * width);
  for (size_t token = 0; token < tokens; ++token) {
    const float* output = &outputs[token * active * width];
    for (const double weight : weights_of(std::span(logits).subspan(token * experts, experts),
                                          chosen.subspan(token * active, active), step.router)) {
      for (size_t i = 0; i < width; ++i) sums[token * width + i] += static_cast<float>(weight) * *output++;
    }
  }
  return sums;
}

std::vector<Floats> combine_gradients(const Step& step, const Floats& outputs, const Floats& logits,
                                      std::span<const int> chosen, const Floats& gradient) {
  const Router& router = step.router;
  const size_t active = step.active_experts, width = step.width;
  const size_t tokens = chosen.size() / active, experts = logits.size() / tokens;
  std::vector<int> everyone(experts);
  std::iota(everyone.begin(), everyone.end(), 0);
  Floats by_output(outputs.size()), by_logit(logits.size());
  for (size_t token = 0; token < tokens; ++token) {
    const auto own = std::span(logits).subspan(token * experts, experts);
    const auto picked = chosen.subspan(token * active, active);
    const auto add = [&](int expert, double by_log_score) {
      by_logit[token * experts + expert] +=
          static_cast<float>(by_log_score * (router.sigmoid ? logistic(-own[expert]) : 1));
    };
    double total = 0;
    for (size_t place = token * active; const double weight : weights_of(own, picked, router)) {
      double pull = 0;
      for (size_t i = 0; i < width; ++i) {
        by_output[place * width + i] = static_cast<float>(weight) * gradient[token * width + i];
        pull += by_output[place * width + i] * outputs[place * width + i];
      }
      add(chosen[place++], pull);
      total += pull;
    }
    if (router.sigmoid && !router.normalize) continue;
    const std::span<const int> in_denominator = router.normalize ? picked : everyone;
    for (auto expert = in_denominator.begin(); const double share : weights_of(own, in_denominator, router))
      add(*expert++, -total * share);
  }
  return {by_output, by_logit};
}

CopyUses::CopyUses(const Matrix& matrix, const Floats& input, int width, std::span<const int> chosen)
    : input_(input),
      rows_(matrix.rows),
      columns_(matrix.columns),
      places_per_input_(width == matrix.columns ? matrix.active : 1),
      places_(matrix.copies) {
  for (int64_t place = 0; place < std::ssize(input) / width * matrix.active; ++place)
    places_[chosen.empty() ? place % matrix.active : chosen[place]].push_back(place);
}

Floats CopyUses::inputs(int copy) const {
  Floats rows;
  rows.reserve(places_[copy].size() * columns_);
  for (const int64_t place : places_[copy]) {
    const auto first = input_.begin() + place / places_per_input_ * columns_;
    rows.insert(rows.end(), first, first + columns_);
  }
  return rows;
}

Floats CopyUses::outputs(int copy, const Floats& result) const {
  Floats rows;
  rows.reserve(places_[copy].size() * rows_);
  for (const int64_t place : places_[copy])
    rows.insert(rows.end(), result.begin() + place * rows_, result.begin() + (place + 1) * rows_);
  return rows;
}

void CopyUses::add_to_inputs(int copy, const Floats& rows, Floats& sums) const {
  for (const float* row = rows.data(); const int64_t place : places_[copy]) {
    float* sum = &sums[place / places_per_input_ * columns_];
    std::transform(row, row + columns_, sum, sum, std::plus());
    row += columns_;
  }
}

}  // namespace hardwire
