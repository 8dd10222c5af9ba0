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

float logistic(float value) { return 1 / (1 + std::exp(-value)); }

// What one head of the value reads of one token.
struct DeltaToken {
  using Vector = Eigen::Map<const Eigen::VectorXf>;

  DeltaToken(const Step& step, const DeltaInputs& inputs, std::span<const float> rates, int64_t token, int64_t head)
      : head_at(token * std::ssize(rates) + head),
        key_at(head_at / (std::ssize(inputs.steps) * step.head_dim / std::ssize(inputs.keys)) * step.head_dim),
        value_at(head_at * (step.width / std::ssize(rates))),
        query(&inputs.queries[key_at], step.head_dim),
        key(&inputs.keys[key_at], step.head_dim),
        value(&inputs.values[value_at], step.width / std::ssize(rates)),
        strength(logistic(inputs.strengths[head_at])) {
    const float size = inputs.steps[head_at];
    decay = std::exp(-rates[head] * (std::max(size, 0.0F) + std::log1p(std::exp(-std::abs(size)))));
  }

  // Takes the state past the token. Returns what the decayed state lacked of the value.
  Eigen::VectorXf update(Eigen::Ref<Eigen::MatrixXf> state) const {
    state *= decay;
    Eigen::VectorXf lacking = value - state.lazyProduct(key);
    state += (strength * lacking).lazyProduct(key.transpose());
    return lacking;
  }

  int64_t head_at, key_at, value_at;
  Vector query, key, value;
  float strength, decay = 0;
};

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
  const int64_t heads = std::ssize(rates), key_dim = step.head_dim, value_dim = step.width / heads;
  Floats result(inputs.values.size()), scratch;
  int64_t first_token = 0;
  for (const Segment& segment : segments) {
    const std::span<float> states = state_of(step, segment, key_dim * step.width, scratch);
    for_each_index(pool, heads, [&](int64_t head) {
      Eigen::Map<Eigen::MatrixXf> state(&states[head * key_dim * value_dim], value_dim, key_dim);
      for (int64_t token = first_token; token < first_token + segment.tokens; ++token) {
        const DeltaToken own(step, inputs, rates, token, head);
        own.update(state);
        Eigen::Map<Eigen::VectorXf>(&result[own.value_at], value_dim) = state.lazyProduct(own.query);
      }
    });
    first_token += segment.tokens;
  }
  return result;
}

Floats convolution_gradient(const Step& step, const Floats& values, const Floats& gradient, std::span<const float> taps,
                            std::span<const Segment> segments) {
  const int64_t width = step.width, count = std::ssize(taps) / width;
  Floats result(values.size());
  int64_t at = 0;
  for (const Segment& segment : segments) {
    for (int64_t token = 0; token < segment.tokens; ++token) {
      for (int64_t channel = 0; channel < width; ++channel, ++at) {
        const auto tap = [&](int64_t age) { return taps[(channel + 1) * count - 1 - age]; };
        const int64_t ages = std::min(count, token + 1);
        float sum = 0;
        for (int64_t age = 0; age < ages; ++age) sum += tap(age) * values[at - age * width];
        const float by_sum = gradient[at] * logistic(sum) * (1 + sum * logistic(-sum));
        for (int64_t age = 0; age < ages; ++age) result[at - age * width] += tap(age) * by_sum;
      }
    }
  }
  return result;
}

std::vector<Floats> delta_gradients(const Step& step, const DeltaInputs& inputs, const Floats& gradient,
                                    std::span<const float> rates, std::span<const Segment> segments, ThreadPool* pool) {
  const int64_t key_dim = step.head_dim, value_dim = step.width / std::ssize(rates);
  std::vector<Floats> gradients;
  for (const Floats* input : {&inputs.queries, &inputs.keys, &inputs.values, &inputs.steps, &inputs.strengths})
    gradients.emplace_back(input->size());
  const auto part = [&](int input, int64_t at, int64_t size) {
    return Eigen::Map<Eigen::VectorXf>(&gradients[input][at], size);
  };
  for_each_index(pool, std::ssize(segments), [&](int64_t segment) {
    int64_t first = 0;
    for (const Segment& earlier : segments.first(segment)) first += earlier.tokens;
    for (int64_t head = 0; head < std::ssize(rates); ++head) {
      std::vector<Eigen::MatrixXf> states = {Eigen::MatrixXf::Zero(value_dim, key_dim)};
      std::vector<Eigen::VectorXf> lacking(segments[segment].tokens);
      for (int64_t token = 0; token < segments[segment].tokens; ++token)
        lacking[token] =
            DeltaToken(step, inputs, rates, first + token, head).update(states.emplace_back(states.back()));
      Eigen::MatrixXf by_state = states.front();
      for (int64_t token = segments[segment].tokens; token-- > 0;) {
        const DeltaToken own(step, inputs, rates, first + token, head);
        const DeltaToken::Vector by_result(&gradient[own.value_at], value_dim);
        by_state += by_result.lazyProduct(own.query.transpose());
        const Eigen::VectorXf by_value = own.strength * by_state.lazyProduct(own.key);
        part(0, own.key_at, key_dim) += states[token + 1].transpose().lazyProduct(by_result);
        part(1, own.key_at, key_dim) += own.strength * by_state.transpose().lazyProduct(lacking[token]) -
                                        own.decay * states[token].transpose().lazyProduct(by_value);
        part(2, own.value_at, value_dim) = by_value;
        by_state = own.decay * (by_state - by_value.lazyProduct(own.key.transpose()));
        gradients[3][own.head_at] =
            -by_state.cwiseProduct(states[token]).sum() * rates[head] * logistic(inputs.steps[own.head_at]);
        gradients[4][own.head_at] = by_value.dot(lacking[token]) * (1 - own.strength);
      }
    }
  });
  return gradients;
}

}  // namespace hardwire
