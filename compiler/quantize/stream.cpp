#include "compiler/quantize/stream.h"

#include <algorithm>
#include <numeric>

#include "compiler/interpret/reference.h"
#include "compiler/quantize/distribution.h"
#include "compiler/quantize/error_context.h"

namespace hardwire {
namespace {

constexpr int kTokensAtOnce = 1024;  // Through a layer.
constexpr int kLogitRows = 256;

}  // namespace

void MatrixInputs::add(std::span<const float> rows, ThreadPool& pool) {
  hessian_.add({rows.data(), std::ssize(rows) / hessian_.width(), hessian_.width()}, pool);
}

const Metric& MatrixInputs::metric(const Checkpoint& checkpoint, const Derivation& from, ThreadPool& pool) {
  const std::pair basis(from.input_gain, from.rotate_inputs);
  if (metric_ && basis == basis_) return *metric_;
  basis_ = basis;
  std::optional<Hessian> turned;
  if (!from.input_gain.empty() || from.rotate_inputs) {
    turned = hessian_.in_basis(checkpoint.read(from.input_gain), from.rotate_inputs);
  }
  naming(from.tensor, [&] { metric_.emplace(turned ? *turned : hessian_, pool); });
  return *metric_;
}

LayerInputs::LayerInputs(const NetworkShape& shape)
    : attention_(shape.width), gathered_(shape.query_width()), ffn_(shape.width), hidden_(shape.ffn_width) {}

MatrixInputs& LayerInputs::operator[](Projection projection) {
  switch (projection) {
    case Projection::kO: return gathered_;
    case Projection::kGate:
    case Projection::kUp: return ffn_;
    case Projection::kDown: return hidden_;
    default: return attention_;
  }
}

std::vector<float> StreamRunner::embed(std::span<const int> tokens) const {
  return Reference(checkpoint_, &pool_, 0).embed(tokens);
}

void StreamRunner::run(const LayerWeights& layer, std::span<float> stream, const InputObserver& observe) const {
  const size_t sequence_size = static_cast<size_t>(length_) * shape().width;
  while (!stream.empty()) {
    const size_t sequences = std::min<size_t>(stream.size() / sequence_size, std::max(1, kTokensAtOnce / length_));
    const std::vector<Segment> segments(sequences, {length_});
    run_layer(shape(), layer, segments, stream.first(sequences * sequence_size), &pool_, observe);
    stream = stream.subspan(sequences * sequence_size);
  }
}

LayerInputs StreamRunner::run_and_gather(const LayerWeights& layer, std::span<float> stream) const {
  LayerInputs inputs(shape());
  run(layer, stream, [&](Projection projection, std::span<float> rows) {
    const bool seen = projection == Projection::kK || projection == Projection::kV || projection == Projection::kUp;
    if (!seen) inputs[projection].add(rows, pool_);
  });
  return inputs;
}

MatrixInputs StreamRunner::gather_for_head(std::vector<float> stream) const {
  rms_norm(stream, checkpoint_.read(shape().final_gain().name), shape().norm_epsilon);
  MatrixInputs inputs(shape().width);
  inputs.add(stream, pool_);
  return inputs;
}

std::vector<double> StreamRunner::divergences(std::span<const float> trunk, std::span<const float> branches) const {
  const Reference reference(checkpoint_, &pool_, shape().head().elements() * int64_t{sizeof(float)});
  const size_t width = shape().width;
  std::vector<double> means(branches.size() / trunk.size());
  for (size_t start = 0; start < trunk.size(); start += kLogitRows * width) {
    const size_t size = std::min(kLogitRows * width, trunk.size() - start);
    const double share = static_cast<double>(size) / static_cast<double>(trunk.size());
    const std::vector<float> truth = reference.logits(trunk.subspan(start, size));
    for (size_t branch = 0; branch < means.size(); ++branch) {
      const std::vector<float> logits = reference.logits(branches.subspan(branch * trunk.size() + start, size));
      means[branch] += share * mean_divergence(truth, logits, static_cast<int64_t>(size / width), pool_);
    }
  }
  return means;
}

double mean_divergence(std::span<const float> reference, std::span<const float> other, int64_t rows, ThreadPool& pool) {
  const size_t padded = reference.size() / rows, vocabulary = other.size() / rows;
  std::vector<double> each(rows);
  pool.parallel_for(rows, [&](int64_t row) {
    each[row] = kl_divergence(reference.subspan(row * padded, vocabulary), other.subspan(row * vocabulary, vocabulary));
  });
  return std::accumulate(each.begin(), each.end(), 0.0) / static_cast<double>(rows);
}

double relative_square_error(std::span<const float> reference, std::span<const float> other, int width) {
  double sum = 0;
  for (size_t start = 0; start < reference.size(); start += width) {
    double length = 0, distance = 0;
    for (size_t i = start; i < start + width; ++i) {
      const double value = reference[i], error = other[i] - value;
      length += value * value;
      distance += error * error;
    }
    if (length > 0) sum += distance / length;
  }
  return sum * width / static_cast<double>(reference.size());
}

}  // namespace hardwire
