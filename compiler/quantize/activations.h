// The chip's rounding of activations, applied to floats, for trying it apart from the rest of the arithmetic.
#pragma once

#include <span>
#include <vector>

#include "models/isa/format.h"

namespace hardwire {

// Rounds and saturates.
std::vector<Wide> to_wide(std::span<const float> values);
void to_floats(std::span<const Wide> values, std::span<float> floats);

// In each row of `width`, each run of `block` values becomes `bits`-bit mantissas with one exponent.
void round_activations(std::span<float> rows, int width, int block = kBlockSize, int bits = kActivationBits);

}  // namespace hardwire
