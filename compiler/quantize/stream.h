// Takes the residual stream of many tokens through the float model a layer at a time, and sees what its matrices meet.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "compiler/interpret/operations.h"
#include "compiler/quantize/metric.h"
#include "models/isa/program.h"
#include "models/support/parallel.h"

namespace hardwire {

// What one or more matrices take as input, in the checkpoint's own basis.
class MatrixInputs {
 public:
  explicit MatrixInputs(int width) : hessian_(width) {}

  void add(std::span<const float> rows, ThreadPool& pool);

  // For a matrix with this derivation. It lasts until the next call, and is factored again only for another basis.
  const Metric& metric(const Checkpoint& checkpoint, const Derivation& from, ThreadPool& pool);

 private:
  Hessian hessian_;
  std::optional<Metric> metric_;
  std::pair<std::string, bool> basis_;
};

class LayerInputs {
 public:
  explicit LayerInputs(const NetworkShape& shape);
  MatrixInputs& operator[](Projection projection);

 private:
  MatrixInputs attention_, gathered_, ffn_, hidden_;
};

// A stream is a row of shape().width for each token of some sequences, all of one length.
class StreamRunner {
 public:
  StreamRunner(const Checkpoint& checkpoint, int sequence_length, ThreadPool& pool)
      : checkpoint_(checkpoint), length_(sequence_length), pool_(pool) {}

  std::vector<float> embed(std::span<const int> tokens) const;
  void run(const LayerWeights& layer, std::span<float> stream, const InputObserver& observe = {}) const;

  LayerInputs run_and_gather(const LayerWeights& layer, std::span<float> stream) const;
  MatrixInputs gather_for_head(std::vector<float> stream) const;

  // `branches` are streams of the same tokens as `trunk`, one after another, and all have left the last layer.
  // Gives each one's mean KL divergence from the trunk.
  std::vector<double> divergences(std::span<const float> trunk, std::span<const float> branches) const;

 private:
  const NetworkShape& shape() const { return checkpoint_.shape(); }

  const Checkpoint& checkpoint_;
  int length_;
  ThreadPool& pool_;
};

// The mean KL divergence over `rows` rows of logits. The reference's rows may end in padding that the others lack.
double mean_divergence(std::span<const float> reference, std::span<const float> other, int64_t rows, ThreadPool& pool);

// For each row of `width`, the squared distance of `other` from `reference` over the squared length of `reference`.
// Gives the mean. One massive token therefore counts no more than another.
double relative_square_error(std::span<const float> reference, std::span<const float> other, int width);

}  // namespace hardwire
