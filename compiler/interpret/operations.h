// The network's operations in float, over a batch of sequences. They share no code with the chip's integer arithmetic.
#pragma once

#include <map>
#include <optional>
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
  std::map<int, Floats> recurrent;  // The states that do not grow.
};

// Consecutive rows of a batch that belong to one sequence. They follow the positions in `cache`, and attention adds
// them to the cache. Without a cache they start at position 0.
struct Segment {
  int tokens = 0;
  SequenceCache* cache = nullptr;

  int first_position() const { return cache == nullptr ? 0 : cache->positions; }
};

// Softmax over the scores from `begin` up to `end` after any soft cap, and the sink if there is one. The other scores
// become zero.
void softmax(std::span<float> row, int64_t begin, int64_t end, double limit, std::optional<float> sink);

// Normalises each run of gain.size() values.
Floats rms_norm(Floats values, std::span<const float> gain, double epsilon);

// Rotates channels i and i + head_dim / 2 of each head by the token's position times frequencies[i].
Floats apply_rope(Floats values, int width, std::span<const double> frequencies, std::span<const Segment> segments);

// Causal attention with grouped KV heads, and the head size, scale, cap, window and state of `step`. `sinks` is empty,
// or has a score for each head.
Floats causal_attention(const Step& step, const Floats& queries, const Floats& keys, const Floats& values,
                        std::span<const Segment> segments, ThreadPool* pool, std::span<const float> sinks = {});

// Latent attention as attention to one KV head: the latent and the rotated key, joined, as both key and value.
struct LatentHeads {
  LatentHeads(Step latent_step, const Floats& latent_queries, const Floats& rotated_queries, const Floats& latents,
              const Floats& rotated_keys);
  Floats latent_part(const Floats& attended) const;

  Step step;
  int rank;
  Floats queries, keys;
};

// kSwiglu, kGeglu, kClampedSwiglu or kGlu.
Floats apply_gate(const Step& step, const Floats& gates, Floats ups, ThreadPool* pool);

Floats soft_cap(Floats values, double limit);

Floats add_values(Floats left, const Floats& right);

}  // namespace hardwire
