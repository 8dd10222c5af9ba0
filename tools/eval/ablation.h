// Ablations of the chip's arithmetic: its program on its ROM's weights, in float except for the parts switched on.
#pragma once

#include <span>
#include <vector>

#include "models/image/design.h"
#include "models/numerics/rom.h"
#include "models/support/parallel.h"

namespace hardwire {

// The parts of the chip's own arithmetic to use.
struct Ablation {
  bool activations = false;  // Matrix inputs are rounded to 8-bit blocks.
  bool kv = false;           // Keys and values are rounded to kv.bits.
  bool tables = false;       // Norm, RoPE, softmax and SwiGLU use the chip's function tables, on fixed-point values.
};

// A row of program.vocabulary logits for each token.
std::vector<float> ablation_logits(const Design& design, const Rom& rom, std::span<const int> tokens, Ablation ablation,
                                   ThreadPool& pool);

}  // namespace hardwire
