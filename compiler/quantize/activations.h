// The chip's rounding of activations, applied to floats, to measure its effect apart from the other arithmetic.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/interpret/interpreter.h"
#include "models/isa/format.h"

namespace hardwire {

// Rounds and saturates.
std::vector<Wide> to_wide(std::span<const float> values);
void to_floats(std::span<const Wide> values, std::span<float> floats);

// In each row of `width`, each run of `run` values becomes `bits`-bit mantissas with one exponent.
void round_activations(std::span<float> rows, int width, int run = kBlockSize, int bits = kActivationBits,
                       bool clips = false);

// A StepHook that rounds the input of every matrix to 8-bit blocks, as the chip does.
std::optional<Floats> round_matrix_inputs(const Step& step, Operands& operands);

}  // namespace hardwire
