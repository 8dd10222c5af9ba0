#include "compiler/interpret/operations.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <numbers>
#include <optional>
#include <utility>

namespace hardwire {
namespace {

using Array = Eigen::Map<Eigen::ArrayXf>;
using ConstArray = Eigen::Map<const Eigen::ArrayXf>;

constexpr int64_t kQueriesAtOnce = 64;

// The cosine and sine of each pair's angle, for each token of a segment.
std::vector<std::pair<float, float>> rope_angles(std::span<const double> frequencies, const Segment& segment) {
  std::vector<std::pair<float, float>> angles;
  angles.reserve(segment.tokens * frequencies.size());
  for (int token = 0; token < segment.tokens; ++token) {
    for (const double frequency : frequencies) {
      const double angle = static_cast<double>(segment.first_position() + token) * frequency;
      angles.emplace_back(static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle)));
    }
  }
  return angles;
}

template <typename Values>
void cap(Values&& values, double limit) {
  const auto most = static_cast<float>(limit);
  if (limit > 0) values = (values / most).tanh() * most;
}

// One segment's part of an attention step.
struct AttentionRows {
  int64_t first_position, tokens;
  const float* queries;        // From the segment's first token.
  const float *keys, *values;  // From the sequence's position 0.
  float* out;
};

void attend_one_head(const Step& step, int64_t kv_width, const AttentionRows& segment, int64_t head,
                     std::optional<float> sink) {
  const auto first_visible = [&](int64_t position) { return step.first_visible(static_cast<int>(position)); };
  const int64_t kv_head = head / (step.width / kv_width);
  Floats scores;
  for (int64_t done = 0; done < segment.tokens; done += kQueriesAtOnce) {
    const int64_t rows = std::min(kQueriesAtOnce, segment.tokens - done);
    const int64_t position = segment.first_position + done;
    const int64_t oldest = first_visible(position);
    const int64_t seen = position + rows - oldest;
    const int64_t query_at = done * step.width + head * step.head_dim;
    const int64_t kv_at = oldest * kv_width + kv_head * step.head_dim;
    const MatrixView keys{segment.keys + kv_at, seen, step.head_dim, kv_width};
    const MatrixView values{segment.values + kv_at, seen, step.head_dim, kv_width};

    scores.resize(rows * seen);
    matmul({segment.queries + query_at, rows, step.head_dim, step.width}, keys.transpose(), scores.data(), seen,
           nullptr, static_cast<float>(step.score_scale));
    for (int64_t row = 0; row < rows; ++row) {
      softmax(std::span(scores).subspan(row * seen, seen), first_visible(position + row) - oldest,
              position + row + 1 - oldest, step.limit * step.score_unit, sink);
    }
    matmul({scores.data(), rows, seen}, values, segment.out + query_at, step.width);
  }
}

// Each run of `first`, followed by the same run of `second`.
Floats join_runs(const Floats& first, const Floats& second, int64_t runs) {
  Floats joined;
  joined.reserve(first.size() + second.size());
  for (int64_t run = 0; run < runs; ++run) {
    for (const Floats* part : {&first, &second}) {
      const int64_t size = std::ssize(*part) / runs;
      joined.insert(joined.end(), part->begin() + run * size, part->begin() + (run + 1) * size);
    }
  }
  return joined;
}

}  // namespace

void softmax(std::span<float> row, int64_t begin, int64_t end, double limit, std::optional<float> sink) {
  Array scores(row.data(), std::ssize(row));
  auto visible = scores.segment(begin, end - begin);
  cap(visible, limit);
  const float peak = std::max(visible.maxCoeff(), sink.value_or(-INFINITY));
  // Denormal weights would add nothing, and multiply a hundred times more slowly.
  visible = (visible - peak).max(-60.0F).exp();
  visible /= visible.sum() + (sink ? std::exp(*sink - peak) : 0);
  scores.head(begin).setZero();
  scores.tail(scores.size() - end).setZero();
}

Floats rms_norm(Floats values, std::span<const float> gain, double epsilon) {
  const int64_t width = std::ssize(gain);
  for (int64_t first = 0; first < std::ssize(values); first += width) {
    Array row(&values[first], width);
    const double mean_square = row.cast<double>().square().mean();
    row *= ConstArray(gain.data(), width) * static_cast<float>(1 / std::sqrt(mean_square + epsilon));
  }
  return values;
}

Floats apply_rope(Floats values, int width, std::span<const double> frequencies, std::span<const Segment> segments) {
  const int64_t half = std::ssize(frequencies);
  std::vector<std::pair<float, float>> angles;
  const Segment* angles_of = nullptr;  // The sequences of a batch are usually in step, and then share their angles.
  float* row = values.data();
  for (const Segment& segment : segments) {
    if (angles_of == nullptr || segment.tokens != angles_of->tokens ||
        segment.first_position() != angles_of->first_position()) {
      angles = rope_angles(frequencies, segment);
      angles_of = &segment;
    }
    for (int64_t token = 0; token < segment.tokens; ++token, row += width) {
      for (float* head = row; head < row + width; head += 2 * half) {
        for (int64_t pair = 0; pair < half; ++pair) {
          const auto [cosine, sine] = angles[token * half + pair];
          const float first = head[pair], second = head[pair + half];
          head[pair] = first * cosine - second * sine;
          head[pair + half] = second * cosine + first * sine;
        }
      }
    }
  }
  return values;
}

Floats causal_attention(const Step& step, const Floats& queries, const Floats& keys, const Floats& values,
                        std::span<const Segment> segments, ThreadPool* pool, std::span<const float> sinks) {
  const int64_t kv_width = std::ssize(keys) / (std::ssize(queries) / step.width);
  Floats result(queries.size());
  std::vector<AttentionRows> parts;
  int64_t row = 0;
  for (const Segment& segment : segments) {
    AttentionRows part{segment.first_position(), segment.tokens,          &queries[row * step.width],
                       &keys[row * kv_width],    &values[row * kv_width], &result[row * step.width]};
    if (segment.cache != nullptr) {
      SequenceCache::KeysAndValues& cached = segment.cache->states[step.state];
      cached.keys.insert(cached.keys.end(), part.keys, part.keys + segment.tokens * kv_width);
      cached.values.insert(cached.values.end(), part.values, part.values + segment.tokens * kv_width);
      part.keys = cached.keys.data();
      part.values = cached.values.data();
    }
    parts.push_back(part);
    row += segment.tokens;
  }
  const int64_t heads = step.width / step.head_dim;
  for_each_index(pool, std::ssize(parts) * heads, [&](int64_t task) {
    std::optional<float> sink;
    if (!sinks.empty()) sink = static_cast<float>(sinks[task % heads] * step.score_unit);
    attend_one_head(step, kv_width, parts[task / heads], task % heads, sink);
  });
  return result;
}

LatentHeads::LatentHeads(Step latent_step, const Floats& latent_queries, const Floats& rotated_queries,
                         const Floats& latents, const Floats& rotated_keys)
    : step(std::move(latent_step)) {
  const int64_t tokens = std::ssize(latent_queries) / step.width;
  rank = static_cast<int>(std::ssize(latents) / tokens);
  queries = join_runs(latent_queries, rotated_queries, std::ssize(latent_queries) / rank);
  keys = join_runs(latents, rotated_keys, tokens);
  step.head_dim = static_cast<int>(std::ssize(keys) / tokens);
  step.width = static_cast<int>(std::ssize(queries) / tokens);
}

Floats LatentHeads::latent_part(const Floats& attended) const {
  Floats result;
  for (auto head = attended.begin(); head != attended.end(); head += step.head_dim)
    result.insert(result.end(), head, head + rank);
  return result;
}

Floats apply_gate(const Step& step, const Floats& gates, Floats ups, ThreadPool* pool) {
  const int64_t tokens = std::ssize(ups) / step.width, gate_width = std::ssize(gates) / tokens;
  const auto limit = static_cast<float>(step.limit);
  for_each_index(pool, tokens, [&](int64_t row) {
    const ConstArray gate(&gates[row * gate_width], gate_width);
    Array up(&ups[row * step.width], step.width);
    if (step.opcode == Opcode::kSwiglu) {
      up *= gate / (1 + (-gate).exp());
    } else if (step.opcode == Opcode::kGeglu) {
      const float slope = std::sqrt(2 / std::numbers::pi_v<float>);
      up *= gate / 2 * (1 + (slope * (gate + 0.044715F * gate.cube())).tanh());
    } else if (step.opcode == Opcode::kClampedSwiglu) {
      up = (up.min(limit).max(-limit) + 1) * gate.min(limit) / (1 + (-1.702F * gate.min(limit)).exp());
    } else {
      up /= (1 + (-gate).exp()).replicate(step.width / gate_width, 1);
    }
  });
  return ups;
}

Floats soft_cap(Floats values, double limit) {
  cap(Array(values.data(), std::ssize(values)), limit);
  return values;
}

Floats add_values(Floats left, const Floats& right) {
  Array(left.data(), std::ssize(left)) += ConstArray(right.data(), std::ssize(right));
  return left;
}

}  // namespace hardwire
