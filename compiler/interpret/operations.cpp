#include "compiler/interpret/operations.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace hardwire {
namespace {

using Floats = std::vector<float>;
using Array = Eigen::Map<Eigen::ArrayXf>;
using ConstArray = Eigen::Map<const Eigen::ArrayXf>;

constexpr int64_t kQueriesAtOnce = 64;

// A segment's place in the batch, and in its sequence.
struct Run {
  int64_t first_row, first_position, tokens;
  LayerCache* cache;
};

Floats normalized(std::span<const float> values, const Floats& gain, double epsilon) {
  Floats result(values.begin(), values.end());
  rms_norm(result, gain, epsilon);
  return result;
}

// Turns channels i and i + head_dim / 2 of each head of one token's query and key.
void rotate(const NetworkShape& shape, int64_t position, float* query, float* key) {
  const int half = shape.head_dim / 2;
  for (int pair = 0; pair < half; ++pair) {
    const double angle = static_cast<double>(position) * shape.rope_frequencies[pair];
    const auto cosine = static_cast<float>(std::cos(angle));
    const auto sine = static_cast<float>(std::sin(angle));
    for (int head = 0; head < shape.heads + shape.kv_heads; ++head) {
      float* x = head < shape.heads ? query + head * shape.head_dim : key + (head - shape.heads) * shape.head_dim;
      const float first = x[pair];
      const float second = x[pair + half];
      x[pair] = first * cosine - second * sine;
      x[pair + half] = second * cosine + first * sine;
    }
  }
}

// Softmax over the scores from `begin` up to `end`. The others become zero.
void softmax(Array scores, int64_t begin, int64_t end) {
  auto visible = scores.segment(begin, end - begin);
  // Denormal weights would add nothing, and multiply a hundred times more slowly.
  visible = (visible - visible.maxCoeff()).max(-60.0F).exp();
  visible /= visible.sum();
  scores.head(begin).setZero();
  scores.tail(scores.size() - end).setZero();
}

void attend(const NetworkShape& shape, int window, const Run& run, int head, const Floats& queries, Floats& out) {
  const auto first_visible = [&](int64_t position) {
    return window == 0 ? 0 : std::max<int64_t>(0, position + 1 - window);
  };
  const int kv_head = head / (shape.heads / shape.kv_heads);
  Floats scores;
  for (int64_t done = 0; done < run.tokens; done += kQueriesAtOnce) {
    const int64_t rows = std::min(kQueriesAtOnce, run.tokens - done);
    const int64_t position = run.first_position + done;
    const int64_t oldest = first_visible(position);
    const int64_t seen = position + rows - oldest;
    const int64_t query_at = (run.first_row + done) * shape.query_width() + head * shape.head_dim;
    const int64_t kv_at = oldest * shape.kv_width() + kv_head * shape.head_dim;
    const MatrixView keys{&run.cache->keys[kv_at], seen, shape.head_dim, shape.kv_width()};
    const MatrixView values{&run.cache->values[kv_at], seen, shape.head_dim, shape.kv_width()};

    scores.resize(rows * seen);
    matmul({&queries[query_at], rows, shape.head_dim, shape.query_width()}, keys.transpose(), scores.data(), seen,
           nullptr, static_cast<float>(shape.score_factor) / std::sqrt(static_cast<float>(shape.head_dim)));
    for (int64_t row = 0; row < rows; ++row) {
      softmax(Array(&scores[row * seen], seen), first_visible(position + row) - oldest, position + row + 1 - oldest);
    }
    matmul({scores.data(), rows, seen}, values, &out[query_at], shape.query_width());
  }
}

// Rotates the queries and keys, caches the keys and values, and gives what each query gathers.
Floats attention(const NetworkShape& shape, int window, std::span<const Segment> segments, Floats queries, Floats keys,
                 const Floats& values, ThreadPool* pool) {
  const int64_t kv_width = shape.kv_width();
  std::vector<LayerCache> scratch(segments.size());
  std::vector<Run> runs;
  int64_t row = 0;
  for (const Segment& segment : segments) {
    LayerCache* cache = segment.cache != nullptr ? segment.cache : &scratch[runs.size()];
    const Run& run = runs.emplace_back(Run{row, std::ssize(cache->keys) / kv_width, segment.tokens, cache});
    for (int token = 0; token < segment.tokens; ++token, ++row) {
      rotate(shape, run.first_position + token, &queries[row * shape.query_width()], &keys[row * kv_width]);
    }
    const int64_t begin = run.first_row * kv_width;
    cache->keys.insert(cache->keys.end(), keys.begin() + begin, keys.begin() + row * kv_width);
    cache->values.insert(cache->values.end(), values.begin() + begin, values.begin() + row * kv_width);
  }
  Floats gathered(queries.size());
  for_each_index(pool, std::ssize(runs) * shape.heads, [&](int64_t task) {
    attend(shape, window, runs[task / shape.heads], static_cast<int>(task % shape.heads), queries, gathered);
  });
  return gathered;
}

}  // namespace

LayerWeights load_layer(const Checkpoint& checkpoint, int layer) {
  const NetworkShape& shape = checkpoint.shape();
  LayerWeights weights;
  for (const Projection projection : kProjections) {
    const TensorShape matrix = shape.matrix(layer, projection);
    weights[projection] = {matrix.rows, matrix.columns, checkpoint.read(matrix.name),
                           checkpoint.read(shape.bias(layer, projection).name)};
  }
  weights.attention_gain = checkpoint.read(shape.gain(layer, Norm::kAttention).name);
  weights.ffn_gain = checkpoint.read(shape.gain(layer, Norm::kFfn).name);
  weights.q_gain = checkpoint.read(shape.gain(layer, Norm::kQ).name);
  weights.k_gain = checkpoint.read(shape.gain(layer, Norm::kK).name);
  weights.window = shape.window(layer);
  return weights;
}

void rms_norm(std::span<float> values, std::span<const float> gain, double epsilon) {
  const int64_t width = std::ssize(gain);
  for (int64_t first = 0; first < std::ssize(values); first += width) {
    Array row(&values[first], width);
    const double mean_square = row.cast<double>().square().mean();
    row *= ConstArray(gain.data(), width) * static_cast<float>(1 / std::sqrt(mean_square + epsilon));
  }
}

void run_layer(const NetworkShape& shape, const LayerWeights& weights, std::span<const Segment> segments,
               std::span<float> residual, ThreadPool* pool, const InputObserver& observe) {
  int64_t rows = 0;
  for (const Segment& segment : segments) rows += segment.tokens;
  if (rows * shape.width != std::ssize(residual)) throw std::invalid_argument("run_layer: one row for each token");

  const auto linear = [&](Projection projection, Floats& x) {
    const FloatMatrix& matrix = weights[projection];
    const MatrixView input{x.data(), rows, matrix.columns};
    if (observe) observe(projection, x);
    Floats y(rows * matrix.rows);
    for (int64_t row = 0; row < rows; ++row) std::ranges::copy(matrix.bias, &y[row * matrix.rows]);
    matmul(input, MatrixView{matrix.weights.data(), matrix.rows, matrix.columns}.transpose(), y.data(), matrix.rows,
           pool, 1, 1);
    return y;
  };
  const auto add = [&](const Floats& y) {
    Array(residual.data(), std::ssize(y)) += ConstArray(y.data(), std::ssize(y));
  };

  Floats x = normalized(residual, weights.attention_gain, shape.norm_epsilon);
  Floats queries = linear(Projection::kQ, x);
  Floats keys = linear(Projection::kK, x);
  if (!weights.q_gain.empty()) rms_norm(queries, weights.q_gain, shape.norm_epsilon);
  if (!weights.k_gain.empty()) rms_norm(keys, weights.k_gain, shape.norm_epsilon);
  x = attention(shape, weights.window, segments, std::move(queries), std::move(keys), linear(Projection::kV, x), pool);
  add(linear(Projection::kO, x));

  x = normalized(residual, weights.ffn_gain, shape.norm_epsilon);
  Floats hidden = linear(Projection::kGate, x);
  const Floats up = linear(Projection::kUp, x);
  for_each_index(pool, rows, [&](int64_t row) {
    Array gate(&hidden[row * shape.ffn_width], shape.ffn_width);
    gate = gate / (1 + (-gate).exp()) * ConstArray(&up[row * shape.ffn_width], shape.ffn_width);
  });
  add(linear(Projection::kDown, hidden));
}

}  // namespace hardwire
