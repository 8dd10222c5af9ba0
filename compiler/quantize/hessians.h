// The Hessians of the inputs that a layer's matrices meet on the calibration text.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "compiler/quantize/metric.h"
#include "compiler/quantize/stream.h"

namespace hardwire {

// Matrices that read the same value, such as q, k and v, share one Hessian. It is in the checkpoint's own basis. Each
// copy of a matrix, such as an expert, has the Hessian of its own inputs.
class Hessians {
 public:
  // Runs `stream` through `layer`, and updates the stream.
  static Hessians of_layer(const CheckpointNetwork& network, const StreamRunner& runner, const FloatInterpreter& layer,
                           std::span<float> stream, ThreadPool& pool);
  // For a stream that has left the last layer. The logits are not computed.
  static Hessians of_head(const CheckpointNetwork& network, Floats stream, ThreadPool& pool);

  // A metric for each copy, for rounding the graph's matrix `index` in the basis of `derived`. They are valid until the
  // next call. None for a matrix with more than one input, such as one that layers share: errors that are compensated
  // for one input would grow for the others.
  std::span<const Metric> metrics(int index, const Matrix& derived);

 private:
  struct Input {
    explicit Input(const Matrix& reader) : matrix(reader), hessians(reader.copies, Hessian(reader.columns)) {}

    const Matrix& matrix;  // The first that reads the input.
    std::vector<Hessian> hessians;
    std::vector<Metric> metrics;         // Factored again only for another basis.
    std::pair<std::string, bool> basis;  // The metric's folded gain, and whether it is rotated.
  };

  Hessians(const CheckpointNetwork& network, Section section, ThreadPool& pool);
  StepHook collector();
  void help_rare_experts();

  const CheckpointNetwork& network_;
  ThreadPool& pool_;
  std::map<const Step*, Input> inputs_;  // By the kQuantize step that the matrices read.
  std::map<int, const Step*> input_of_matrix_;
};

}  // namespace hardwire
