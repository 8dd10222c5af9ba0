#include "compiler/quantize/stream.h"

#include <algorithm>
#include <numeric>

#include "compiler/quantize/distribution.h"

namespace hardwire {
namespace {

constexpr int kTokensAtOnce = 1024;  // Through a layer.
constexpr int kLogitRows = 256;

}  // namespace

Floats StreamRunner::embed(std::span<const int> tokens) const {
  return FloatInterpreter(network_, network_.sections().embedding, &pool_).run({.tokens = tokens});
}

FloatInterpreter StreamRunner::load(Section section) const {
  FloatInterpreter interpreter(network_, section, &pool_);
  interpreter.load();
  return interpreter;
}

void StreamRunner::run(const FloatInterpreter& layer, std::span<float> stream, const StepHook& hook) const {
  const size_t sequence_size = static_cast<size_t>(length_) * network_.sections().stream_width;
  while (!stream.empty()) {
    const size_t sequences = std::min<size_t>(stream.size() / sequence_size, std::max(1, kTokensAtOnce / length_));
    const std::vector<Segment> segments(sequences, {length_});
    const std::span<float> rows = stream.first(sequences * sequence_size);
    std::ranges::copy(layer.run({segments}, {rows.begin(), rows.end()}, hook), rows.begin());
    stream = stream.subspan(rows.size());
  }
}

std::vector<double> StreamRunner::divergences(std::span<const float> baseline, std::span<const float> branches) const {
  const FloatInterpreter head = load(network_.sections().head);
  const size_t width = network_.sections().stream_width;
  std::vector<double> means(branches.size() / baseline.size());
  for (size_t start = 0; start < baseline.size(); start += kLogitRows * width) {
    const size_t size = std::min(kLogitRows * width, baseline.size() - start);
    const double share = static_cast<double>(size) / static_cast<double>(baseline.size());
    const Floats expected = logits_of(head, baseline.subspan(start, size));
    for (size_t branch = 0; branch < means.size(); ++branch) {
      const Floats logits = logits_of(head, branches.subspan(branch * baseline.size() + start, size));
      means[branch] += share * mean_divergence(expected, logits, static_cast<int64_t>(size / width), pool_);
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
