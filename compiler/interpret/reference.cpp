#include "compiler/interpret/reference.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/support/error.h"

namespace hardwire {

Reference::Reference(Checkpoint checkpoint, ThreadPool* pool, int64_t budget_bytes)
    : checkpoint_(std::move(checkpoint)), pool_(pool), final_gain_(checkpoint_.read(shape().final_gain().name)) {
  int64_t room = budget_bytes / static_cast<int64_t>(sizeof(float));
  const int64_t head_size = shape().head().elements();
  if (head_size <= room) {
    head_ = checkpoint_.read(shape().head().name);
    room -= head_size;
  }
  const int64_t layer_size = (shape().macs_per_token() - head_size) / shape().layers;
  const int64_t kept = std::min<int64_t>(shape().layers, room / layer_size);
  for (int layer = 0; layer < kept; ++layer) layers_.push_back(load_layer(checkpoint_, layer));
}

std::vector<float> Reference::embed(std::span<const int> tokens) const {
  const TensorShape embedding = shape().embedding();
  std::vector<float> residual(tokens.size() * embedding.columns);
  float* row = residual.data();
  for (const int token : tokens) {
    if (token < 0 || token >= embedding.rows) {
      throw InputError(fmt::format("the token id {} is outside the model's 0 to {}", token, embedding.rows - 1));
    }
    checkpoint_.read_rows(embedding.name, token, 1, row);
    row += embedding.columns;
  }
  return residual;
}

std::vector<float> Reference::logits(std::span<const float> residual) const {
  const TensorShape head = shape().head();
  std::vector<float> x(residual.begin(), residual.end());
  rms_norm(x, final_gain_, shape().norm_epsilon);
  const MatrixView input{x.data(), std::ssize(x) / head.columns, head.columns};
  std::vector<float> result(input.rows * head.rows);
  if (result.empty()) return result;

  constexpr int64_t kRowsAtOnce = 8192;
  std::vector<float> converted;
  for (int64_t first = 0; first < head.rows; first += kRowsAtOnce) {
    const int64_t rows = std::min(kRowsAtOnce, head.rows - first);
    if (head_.empty()) {
      converted.resize(rows * head.columns);
      checkpoint_.read_rows(head.name, first, rows, converted.data());
    }
    const MatrixView weights{head_.empty() ? converted.data() : &head_[first * head.columns], rows, head.columns};
    matmul(input, weights.transpose(), &result[first], head.rows, pool_);
  }
  return result;
}

std::vector<float> Reference::forward(std::span<const Feed> feeds, Logits wanted) const {
  std::vector<int> tokens;
  std::vector<Segment> segments;
  for (const Feed& feed : feeds) {
    if (feed.tokens.empty()) throw InputError("a sequence needs at least one token");
    tokens.insert(tokens.end(), feed.tokens.begin(), feed.tokens.end());
    segments.push_back({static_cast<int>(feed.tokens.size())});
    if (feed.cache != nullptr) feed.cache->resize(shape().layers);
  }
  std::vector<float> residual = embed(tokens);

  for (int layer = 0; layer < shape().layers; ++layer) {
    for (size_t i = 0; i < feeds.size(); ++i) {
      if (feeds[i].cache != nullptr) segments[i].cache = &(*feeds[i].cache)[layer];
    }
    if (layer < std::ssize(layers_)) {
      run_layer(shape(), layers_[layer], segments, residual, pool_);
    } else {
      run_layer(shape(), load_layer(checkpoint_, layer), segments, residual, pool_);
    }
  }
  if (wanted == Logits::kEveryToken) return logits(residual);

  std::vector<float> last_rows;
  auto end = residual.begin();
  for (const Segment& segment : segments) {
    end += int64_t{segment.tokens} * shape().width;
    last_rows.insert(last_rows.end(), end - shape().width, end);
  }
  return logits(last_rows);
}

std::vector<float> Reference::forward(std::span<const int> tokens) const {
  const Feed feed{tokens};
  return forward({&feed, 1}, Logits::kEveryToken);
}

}  // namespace hardwire
