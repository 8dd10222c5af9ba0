// The vector unit's operations. Those that can saturate return how many results did.
#pragma once

#include <cstdint>
#include <span>

#include "models/isa/format.h"
#include "models/numerics/rom.h"

namespace hardwire {

// `blocks` has block_count(values.size()) entries.
void quantize(std::span<const Wide> values, std::span<Block> blocks);

// RMS norm and gain on each run of the gain's width: the whole vector, or each head.
int64_t norm(std::span<const Wide> input, const QuantizedGain& gain, std::span<Wide> output);

// Turns per position, with kPhaseBits of fraction.
uint32_t frequency_word(double radians_per_position);

// A head has twice as many channels as there are frequencies.
int64_t rope(std::span<const Wide> input, std::span<const uint32_t> frequency_words, int position,
             std::span<Wide> output);

Wide silu(Wide value);

int64_t swiglu(std::span<const Wide> gate, std::span<const Wide> up, std::span<Wide> output);
int64_t geglu(std::span<const Wide> gate, std::span<const Wide> up, std::span<Wide> output);
int64_t clamped_swiglu(std::span<const Wide> gate, std::span<const Wide> up, double limit, std::span<Wide> output);
// A gate of one value serves every channel.
void glu(std::span<const Wide> gate, std::span<const Wide> up, std::span<Wide> output);

int64_t add(std::span<const Wide> left, std::span<const Wide> right, std::span<Wide> output);

}  // namespace hardwire
