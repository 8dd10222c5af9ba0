// Where a chip's loss comes from. Each figure is a mean KL divergence from a run of its own, so they need not add up.
#pragma once

#include <string>
#include <vector>

#include "tools/eval/evaluate.h"

namespace hardwire {

struct LayerLoss {
  std::string name;          // embed, layers.N or head.
  double kl_divergence = 0;  // When only the error that this part of the chip makes enters the float model.
  double stream_error = 0;   // Relative RMS error of the chip's residual stream after this part, or before the head.
};

struct Breakdown {
  int tokens = 0;
  double kl_divergence = 0;  // Of the whole chip, on the same tokens.
  double weights = 0;        // The ROM's weights in float arithmetic, against the reference.
  // One part of the chip's arithmetic on the ROM's weights, against those weights in float arithmetic.
  double activations = 0, kv = 0, tables = 0;
  std::vector<LayerLoss> layers;
};

// The cost grows with the square of the layers, so only the start of `window` is measured.
Breakdown measure_breakdown(const Design& design, const Rom& rom, const Checkpoint& reference, const Window& window,
                            int threads = 0);

}  // namespace hardwire
