// One transformer layer in float, over a batch of sequences. It shares no code with the chip's integer arithmetic.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "compiler/interpret/matmul.h"
#include "models/checkpoint/checkpoint.h"

namespace hardwire {

struct FloatMatrix {
  int rows = 0, columns = 0;
  std::vector<float> weights;  // Row-major, with a row for each output.
  std::vector<float> bias;     // Empty for none.
};

struct LayerWeights {
  std::array<FloatMatrix, std::size(kProjections)> matrices;
  std::vector<float> attention_gain, ffn_gain;
  std::vector<float> q_gain, k_gain;  // Empty without head norms.
  int window = 0;

  FloatMatrix& operator[](Projection projection) { return matrices[static_cast<int>(projection)]; }
  const FloatMatrix& operator[](Projection projection) const { return matrices[static_cast<int>(projection)]; }
};

LayerWeights load_layer(const Checkpoint& checkpoint, int layer);

// One layer's keys and values for one sequence: a row of kv_width for each position so far.
struct LayerCache {
  std::vector<float> keys, values;
};

// Consecutive rows of a batch that belong to one sequence. They follow the positions in `cache`, and are added to it.
// Without a cache they start at position 0.
struct Segment {
  int tokens = 0;
  LayerCache* cache = nullptr;
};

// Sees a matrix's input, a row for each token, just before it is applied, and may change it. q, k and v share theirs,
// as do gate and up.
using InputObserver = std::function<void(Projection projection, std::span<float> input)>;

// Updates `residual`: a row of shape.width for each token of each segment in turn. Scratch memory grows with the rows.
void run_layer(const NetworkShape& shape, const LayerWeights& weights, std::span<const Segment> segments,
               std::span<float> residual, ThreadPool* pool = nullptr, const InputObserver& observe = {});

// Normalises each run of gain.size() values in place.
void rms_norm(std::span<float> values, std::span<const float> gain, double epsilon);

}  // namespace hardwire
