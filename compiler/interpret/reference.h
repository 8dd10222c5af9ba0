// The whole network in float: what the chip's output is measured against.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/interpret/operations.h"
#include "models/checkpoint/checkpoint.h"

namespace hardwire {

// What a sequence has seen so far: a cache for each layer. It starts empty.
using SequenceCache = std::vector<LayerCache>;

class Reference {
 public:
  // More tokens for one sequence. Without a cache they start at position 0, and nothing is kept.
  struct Feed {
    std::span<const int> tokens;
    SequenceCache* cache = nullptr;
  };
  enum class Logits { kLastToken, kEveryToken };

  // Weights are kept as floats as far as `budget_bytes` allows. The rest are converted again on each use.
  explicit Reference(Checkpoint checkpoint, ThreadPool* pool = nullptr, int64_t budget_bytes = int64_t{4} << 30);

  const NetworkShape& shape() const { return checkpoint_.shape(); }

  // Runs the feeds as one batch. Gives rows of shape().vocabulary logits, for each feed in turn.
  std::vector<float> forward(std::span<const Feed> feeds, Logits wanted) const;

  // A row of logits for each token of one whole sequence.
  std::vector<float> forward(std::span<const int> tokens) const;

  // The steps before and after the layers, for those who run the layers themselves.
  std::vector<float> embed(std::span<const int> tokens) const;
  std::vector<float> logits(std::span<const float> residual) const;

 private:
  Checkpoint checkpoint_;
  ThreadPool* pool_;
  std::vector<float> final_gain_;
  std::vector<float> head_;           // Empty if it is not kept.
  std::vector<LayerWeights> layers_;  // The first ones, which are kept.
};

}  // namespace hardwire
