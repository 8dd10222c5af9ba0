// Takes the residual stream of many tokens through the float model, a layer at a time, so that only one layer's weights
// are in memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/interpret/interpreter.h"
#include "models/support/parallel.h"

namespace hardwire {

// A stream has a row for each token of some sequences, which are all of one length.
class StreamRunner {
 public:
  StreamRunner(const CheckpointNetwork& network, int sequence_length, ThreadPool& pool)
      : network_(network), length_(sequence_length), pool_(pool) {}

  Floats embed(std::span<const int> tokens) const;

  // An interpreter of a layer or of the head, with its weights loaded.
  FloatInterpreter load(Section section) const;

  // Updates the stream in place, a few sequences at a time.
  void run(const FloatInterpreter& layer, std::span<float> stream, const StepHook& hook = {}) const;

  // `branches` holds several streams of the same tokens as `baseline`, one after another, and all have left the last
  // layer. Gives each branch's mean KL divergence from the baseline.
  std::vector<double> divergences(std::span<const float> baseline, std::span<const float> branches) const;

 private:
  const CheckpointNetwork& network_;
  int length_;
  ThreadPool& pool_;
};

// The logits of some rows of a stream that has left the last layer.
inline Floats logits_of(const FloatInterpreter& head, std::span<const float> rows, const StepHook& hook = {}) {
  return head.run({}, {rows.begin(), rows.end()}, hook);
}

// The mean KL divergence over `rows` rows of logits. The reference's rows may end in padding that the others lack.
double mean_divergence(std::span<const float> reference, std::span<const float> other, int64_t rows, ThreadPool& pool);

// The mean over rows of `width` of |other - reference|^2 / |reference|^2. Dividing row by row keeps a token with
// massive activations from counting more than another.
double relative_square_error(std::span<const float> reference, std::span<const float> other, int width);

}  // namespace hardwire
