// The chip's program on its ROM's weights, in float except where a switch brings in the chip's own arithmetic.
#pragma once

#include <span>
#include <vector>

#include "models/image/design.h"
#include "models/numerics/rom.h"
#include "models/support/parallel.h"

namespace hardwire {

struct Roundings {
  bool activations = false;  // To 8-bit blocks, before each matrix.
  bool kv = false;           // To kv.bits.
  bool tables = false;       // Norm, RoPE, softmax and SwiGLU by table, on fixed-point values.
};

// A row of program.vocabulary logits for each token.
std::vector<float> shadow_logits(const Design& design, const Rom& rom, std::span<const int> tokens, Roundings roundings,
                                 ThreadPool& pool);

}  // namespace hardwire
