// A graph together with the values of its constants.
#pragma once

#include <span>
#include <utility>

#include "compiler/interpret/derive.h"
#include "compiler/interpret/operations.h"
#include "models/checkpoint/checkpoint.h"

namespace hardwire {

// Constants are decoded on demand, and go by their numbers in the graph.
class FloatNetwork {
 public:
  explicit FloatNetwork(Graph graph) : graph_(std::move(graph)) {}
  virtual ~FloatNetwork() = default;

  const Graph& graph() const { return graph_; }

  // The rows and biases of a matrix's copies are stacked.
  virtual void read_rows(int matrix, int first_row, std::span<float> out) const = 0;
  virtual Floats read_bias(int matrix) const = 0;  // Empty for none.
  virtual Floats read_gain(int gain) const = 0;

 private:
  Graph graph_;
};

// A model's own network, with the checkpoint's weights.
class CheckpointNetwork final : public FloatNetwork {
 public:
  explicit CheckpointNetwork(const Checkpoint& checkpoint)
      : CheckpointNetwork(checkpoint, graph_of(checkpoint.shape())) {}
  // `derived` is the model's graph in any basis.
  CheckpointNetwork(Checkpoint checkpoint, Graph derived, Balance balance = {})
      : FloatNetwork(std::move(derived)),
        checkpoint_(std::move(checkpoint)),
        sections_(graph()),
        balance_(std::move(balance)) {}

  const Checkpoint& checkpoint() const { return checkpoint_; }
  const Sections& sections() const { return sections_; }
  const Balance& balance() const { return balance_; }

  // `matrix` is one of the graph's, or the chip's matrix of the same name. It must outlive the result.
  DerivedWeights weights(const Matrix& matrix) const { return {checkpoint_, matrix, balance_}; }

  void read_rows(int matrix, int first_row, std::span<float> out) const override;
  Floats read_bias(int matrix) const override;
  Floats read_gain(int gain) const override;

 private:
  Checkpoint checkpoint_;
  Sections sections_;
  Balance balance_;
};

}  // namespace hardwire
