// The network's operations in float, over a batch of sequences. They share no code with the chip's integer arithmetic.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "compiler/interpret/graph.h"
#include "compiler/interpret/matmul.h"

namespace hardwire {

using Floats = std::vector<float>;  // A value of the graph: a row for each token of the batch.

// What a sequence has seen so far. It starts empty.
struct SequenceCache {
  struct KeysAndValues {
    Floats keys, values;  // A row for each position.
  };
  int positions = 0;  // The caller adds a segment's tokens once they have passed the last layer.
  std::map<int, KeysAndValues> states;
};

// Consecutive rows of a batch that belong to one sequence. They follow the positions in `cache`, and attention adds
// them to the cache. Without a cache they start at position 0.
struct Segment {
  int tokens = 0;
  SequenceCache* cache = nullptr;

  int first_position() const { return cache == nullptr ? 0 : cache->positions; }
};

// Normalises each run of gain.size() values.
Floats rms_norm(Floats values, std::span<const float> gain, double epsilon);

// Rotates channels i and i + head_dim / 2 of each head by the token's position times frequencies[i].
Floats apply_rope(Floats values, int width, std::span<const double> frequencies, std::span<const Segment> segments);

// Causal attention with grouped KV heads, and the head size, scale, window and state of `step`.
Floats causal_attention(const Step& step, const Floats& queries, const Floats& keys, const Floats& values,
                        std::span<const Segment> segments, ThreadPool* pool);

Floats apply_swiglu(Floats gates, const Floats& ups, int width, ThreadPool* pool);

Floats add_values(Floats left, const Floats& right);

}  // namespace hardwire
