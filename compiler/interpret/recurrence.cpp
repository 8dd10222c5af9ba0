#include "compiler/interpret/recurrence.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <numeric>

namespace hardwire {
namespace {

std::span<float> state_of(const Step& step, const Segment& segment, size_t size, Floats& scratch) {
  scratch.clear();
  Floats& state = segment.cache != nullptr ? segment.cache->recurrent[step.state] : scratch;
  state.resize(size);
  return state;
}

}  // namespace

Floats causal_convolution(const Step& step, Floats values, std::span<const float> taps,
                          std::span<const Segment> segments) {
  const size_t count = taps.size() / step.width;
  Floats scratch;
  float* value = values.data();
  for (const Segment& segment : segments) {
    const std::span<float> state = state_of(step, segment, taps.size(), scratch);
    for (int token = 0; token < segment.tokens; ++token) {
      for (size_t first = 0; first < taps.size(); first += count, ++value) {
        const std::span<float> recent = state.subspan(first, count);
        std::shift_left(recent.begin(), recent.end(), 1);
        recent.back() = *value;
        const float sum = std::inner_product(recent.begin(), recent.end(), &taps[first], 0.0F);
        *value = sum / (1 + std::exp(-sum));
      }
    }
  }
  return values;
}

Floats delta_rule(const Step& step, const DeltaInputs& inputs, std::span<const float> rates,
                  std::span<const Segment> segments, ThreadPool* pool) {
  using Vector = Eigen::Map<const Eigen::VectorXf>;
  const int64_t heads = std::ssize(rates), key_dim = step.head_dim, value_dim = step.width / heads;
  const int64_t key_width = std::ssize(inputs.keys) / (std::ssize(inputs.values) / step.width);
  Floats result(inputs.values.size()), scratch;
  int64_t first_token = 0;
  for (const Segment& segment : segments) {
    const std::span<float> states = state_of(step, segment, key_dim * step.width, scratch);
    for_each_index(pool, heads, [&](int64_t head) {
      Eigen::Map<Eigen::MatrixXf> state(&states[head * key_dim * value_dim], value_dim, key_dim);
      const int64_t key_head = head / (heads * key_dim / key_width);
      for (int64_t token = first_token; token < first_token + segment.tokens; ++token) {
        const int64_t key_at = token * key_width + key_head * key_dim, value_at = token * step.width + head * value_dim;
        const Vector query(&inputs.queries[key_at], key_dim), key(&inputs.keys[key_at], key_dim);
        const float size = inputs.steps[token * heads + head], strength = inputs.strengths[token * heads + head];
        state *= std::exp(-rates[head] * (std::max(size, 0.0F) + std::log1p(std::exp(-std::abs(size)))));
        const Eigen::VectorXf delta =
            (Vector(&inputs.values[value_at], value_dim) - state.lazyProduct(key)) / (1 + std::exp(-strength));
        state += delta.lazyProduct(key.transpose());
        Eigen::Map<Eigen::VectorXf>(&result[value_at], value_dim) = state.lazyProduct(query);
      }
    });
    first_token += segment.tokens;
  }
  return result;
}

}  // namespace hardwire
