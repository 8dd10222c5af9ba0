// How the model's KL grows with the errors in one section's matrices.
//
// For small errors E in a matrix, the KL is half the mean square of g E x, over the tokens' inputs x and the gradients
// g of a sampled log-likelihood by the outputs. That is estimated as half the trace of G E H E^T, from a Hessian H of
// the inputs and a Hessian G of the gradients.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "compiler/interpret/interpreter.h"
#include "compiler/quantize/rounding.h"

namespace hardwire {

class Curvature {
 public:
  Curvature(const CheckpointNetwork& network, Section section, ThreadPool& pool);

  // Adds one batch of a layer or of the head.
  void add(const Trace& trace, const std::map<int, Floats>& gradients);
  // Adds the embedding's tokens. A row's error meets the gradients by the stream, so these take the inputs' place.
  void add(std::span<const int> tokens, const Floats& gradients);

  Floats save() const;
  void load(std::span<const float> record);

  // For rounding a step's matrix. They are valid until the next call.
  Metrics metrics(int step, bool trellis);

  // The KL that a step's matrix is expected to add at 4 bits, given the number of tokens that were added.
  double loss(int step, int64_t tokens);

 private:
  // The matrices that read one value share its Hessians, one for each copy.
  struct Input {
    std::vector<int> readers;
    std::vector<Hessian> hessians;
  };
  struct Output {
    const Input* input = nullptr;
    Floats energies;                // The sum of each row's squared gradients.
    std::vector<Hessian> hessians;  // For each run of rows, or none.
  };

  const Matrix& matrix_of(int step) const { return graph_.matrices[graph_.steps[step].constant]; }
  void add_copy(Input& input, int copy, const Floats& inputs, const std::vector<Floats>& gradients);
  std::vector<Metric> factor(int step, std::span<const Hessian> hessians, bool are_alike, Metric::Side side) const;

  const CheckpointNetwork& network_;
  const Graph& graph_;
  ThreadPool& pool_;
  std::map<std::pair<int, int>, Input> inputs_;  // By the step that is read, and the readers' copies.
  std::map<int, Output> outputs_;                // By step.

  std::pair<const Input*, bool> factored_;  // What input_metrics_ is of, and whether for a trellis.
  std::vector<Metric> input_metrics_, output_metrics_;
};

}  // namespace hardwire
