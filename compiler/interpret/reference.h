// The whole network in float: what the chip's output is measured against.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/interpret/interpreter.h"
#include "models/checkpoint/checkpoint.h"

namespace hardwire {

class Reference {
 public:
  // More tokens for one sequence. Without a cache they start at position 0, and nothing is kept.
  struct Feed {
    std::span<const int> tokens;
    SequenceCache* cache = nullptr;
  };
  enum class Logits { kLastToken, kEveryToken };

  // The head, and then the layers in order, are kept as floats as far as `budget_bytes` allows. The other weights are
  // decoded again on each use.
  explicit Reference(const Checkpoint& checkpoint, ThreadPool* pool = nullptr, int64_t budget_bytes = int64_t{4} << 30);
  Reference(const Reference&) = delete;
  Reference& operator=(const Reference&) = delete;

  const Graph& graph() const { return network_.graph(); }

  // Runs the feeds as one batch. Gives rows of logits over the whole vocabulary, for each feed in turn.
  Floats forward(std::span<const Feed> feeds, Logits wanted) const;

  // A row of logits for each token of one whole sequence.
  Floats forward(std::span<const int> tokens) const;

 private:
  CheckpointNetwork network_;
  FloatInterpreter embedding_, head_;
  std::vector<FloatInterpreter> layers_;
};

}  // namespace hardwire
