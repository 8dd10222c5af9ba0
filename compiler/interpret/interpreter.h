// Runs a network in float. The reference, calibration and eval's ablations all use this one interpreter.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "compiler/interpret/network.h"

namespace hardwire {

struct FloatMatrix {
  Floats weights;  // Row-major, with a row for each output. Copies are stacked.
  Floats bias;     // Empty for none.
};

struct Batch {
  std::span<const Segment> segments;
  std::span<const int> tokens;  // Only an embedding reads them.
};

// The inputs of a step.
class Operands {
 public:
  explicit Operands(std::vector<int>& chosen) : chosen_(chosen) {}

  // The experts of each token, as the latest kRoute chose them. A hook that gives a kRoute's result sets them.
  std::vector<int>& chosen() const { return chosen_; }

  int size() const { return static_cast<int>(values_.size()); }
  void add(Floats& value, bool is_last_use) { values_.push_back({&value, is_last_use}); }

  const Floats& operator[](int index) const { return *values_[index].value; }
  // The input to work on in place: moved if no later step reads it, and copied otherwise.
  Floats take(int index);

 private:
  struct Operand {
    Floats* value;
    bool is_last_use;
  };
  std::vector<Operand> values_;
  std::vector<int>& chosen_;
};

// Sees each step before it runs. It may give the step's result in place of the float operation, and only then may it
// take an operand.
using StepHook = std::function<std::optional<Floats>(const Step& step, Operands& operands)>;

// Every value of one run of a section, by step. The section's input counts as the result of the step before it.
struct Trace {
  std::map<int, Floats> values;
  std::map<int, std::vector<int>> chosen;  // For a step among the experts: those of each token.
};

// Interprets one section of a network, such as a layer. Constants are decoded on each use unless they are loaded.
// Neither that nor the number of threads changes a bit of the result.
class FloatInterpreter {
 public:
  // `network` must outlive the interpreter.
  FloatInterpreter(const FloatNetwork& network, Section section, ThreadPool* pool = nullptr);

  Section section() const { return section_; }

  // Decodes and keeps the section's gains and matrices, except any that the caller has set.
  void load();
  // A loaded matrix. The caller may set it to other values, such as rounded ones.
  FloatMatrix& matrix(int index) { return matrices_[index]; }

  // Gives the last step's result. `input` is the result of the step before the section, if there is one.
  Floats run(const Batch& batch, Floats input = {}, const StepHook& hook = {}) const;
  Trace trace(const Batch& batch, Floats input) const;

  // Given the gradient of some number by the last step's result, gives its gradient by every value of the trace. The
  // section must be loaded, and the segments have no cache. The choice of experts counts as fixed.
  std::map<int, Floats> backpropagate(const Batch& batch, const Trace& trace, Floats gradient) const;

 private:
  // One gradient for each input of the step. An empty one is zero.
  std::vector<Floats> gradients_of(int index, const Batch& batch, const Trace& trace, const Floats& gradient) const;
  Floats linear_gradient(const Step& step, const Floats& gradient, std::span<const int> chosen) const;
  Floats execute(const Step& step, Operands& operands, const Batch& batch) const;
  Floats embed(const Step& step, std::span<const int> tokens) const;
  Floats linear(const Step& step, const Operands& operands) const;
  // The first `rows` rows of one copy of the step's matrix.
  Floats multiply(const Step& step, int copy, int rows, const Floats& input, const Floats& bias) const;
  Floats gain_of(const Step& step) const;  // Empty for none.
  // Some rows of a matrix: those that are loaded, or else a copy in `scratch`.
  const float* rows_of(int index, int first, int64_t count, Floats& scratch) const;

  const FloatNetwork& network_;
  const Graph& graph_;
  Section section_;
  ThreadPool* pool_;
  std::vector<int> uses_;  // Of the section's input, and then of each step's result.
  std::map<int, FloatMatrix> matrices_;
  std::map<int, Floats> gains_;
};

}  // namespace hardwire
