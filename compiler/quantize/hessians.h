// The Hessians of the inputs that a layer's matrices meet on the calibration text.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "compiler/quantize/metric.h"
#include "compiler/quantize/stream.h"

namespace hardwire {

// Matrices that read the same value, such as q, k and v, share one Hessian. It is in the checkpoint's own basis.
class Hessians {
 public:
  // Runs `stream` through `layer`, and updates the stream.
  static Hessians of_layer(const CheckpointNetwork& network, const StreamRunner& runner, const FloatInterpreter& layer,
                           std::span<float> stream, ThreadPool& pool);
  // For a stream that has left the last layer. The logits are not computed.
  static Hessians of_head(const CheckpointNetwork& network, Floats stream, ThreadPool& pool);

  // The metric for rounding the graph's matrix `index` in the basis of `derived`. It is valid until the next call.
  // Null for a matrix with more than one input, such as one that layers share: errors that are compensated for one
  // input would grow for the others.
  const Metric* metric(int index, const Matrix& derived);

 private:
  struct Input {
    explicit Input(int width) : hessian(width) {}

    Hessian hessian;
    std::optional<Metric> metric;        // Factored again only for another basis.
    std::pair<std::string, bool> basis;  // The metric's folded gain, and whether it is rotated.
  };

  Hessians(const CheckpointNetwork& network, Section section, ThreadPool& pool);
  StepHook collector();

  const CheckpointNetwork& network_;
  ThreadPool& pool_;
  std::map<const Step*, Input> inputs_;  // By the kQuantize step that the matrices read.
  std::map<int, const Step*> input_of_matrix_;
};

}  // namespace hardwire
