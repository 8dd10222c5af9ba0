// The types that hold the chip's numbers, and what follows from their widths in rtl/spec/isa.toml.
// docs/arithmetic.md is the specification.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "models/support/integers.h"
#include "rtl/spec/isa.h"

namespace hardwire {

// A wide value is fixed point, and saturates at +-kWideMax.
using Wide = int64_t;
inline constexpr Wide kWideMax = (Wide{1} << (kWideBits - 1)) - 1;

constexpr double to_real(Wide value) { return static_cast<double>(value) / (1 << kWideFractionBits); }

// Activations enter a tile in blocks.
inline constexpr int kMaxExponent = kWideBits - kActivationBits;

constexpr int block_count(int width) { return static_cast<int>(ceil_div(width, kBlockSize)); }

// Stands for the wide values `values[i] << exponent`.
struct Block {
  std::array<int8_t, kBlockSize> values{};  // Never -128.
  int exponent = 0;
  bool operator==(const Block&) const = default;
};

// A weight is its row's factor, times its group's scale, times the sum of the levels that its planes' codes select.
inline constexpr int kMinGroupScale = -(1 << (kGroupScaleBits - 1)), kMaxGroupScale = -kMinGroupScale - 1;

// A weight's width, from the code bits of its planes.
constexpr int weight_bits(std::span<const int> planes) {
  int bits = 0;
  for (const int plane : planes) bits += plane;
  return bits;
}

// A trellis code's lowest bit follows from its neighbours, and takes no ROM.
constexpr int stored_bits(std::span<const int> planes, bool trellis) { return weight_bits(planes) - (trellis ? 1 : 0); }

// Stands for multiplier / 2^shift. Each row of a matrix has one, and each channel of a gain.
struct Factor {
  int16_t multiplier = 0;
  int16_t shift = 0;  // 0 to kMaxFactorShift.
  bool operator==(const Factor&) const = default;
};
inline constexpr int kFactorBits = kMultiplierBits + kShiftBits;
inline constexpr int kMaxFactorShift = (1 << kShiftBits) - 1;
inline constexpr int kBiasBits = kWideBits;  // For each row, in a matrix that has a bias.
inline constexpr int kGainShift = 8;         // A gain's factor is the gain times sqrt(width) / 2^kGainShift.

// A signed sum over `columns` inputs fits this many bits: 64 for the longest vector.
inline constexpr int kMaxColumns = 1 << 16;
constexpr int accumulator_bits(int columns) {
  return kLevelBits + kActivationBits + kGroupScaleBits - 2 + kMaxExponent +
         ceil_log2(int64_t{block_count(columns)} * kBlockSize);
}

// A Hadamard transform of a head has so many levels of adders. It works on runs of two to that power.
constexpr int hadamard_levels(int head_dim) { return std::countr_zero(static_cast<unsigned>(head_dim)); }

inline constexpr int kMinKvBits = 4, kMaxKvBits = 16;
inline constexpr int kMaxHeadDim = 1 << 10;
inline constexpr int kMaxCandidates = 1 << 16;
inline constexpr double kMinLimit = 1.0 / 16, kMaxLimit = 4096;  // Of a soft cap or a clamp.

}  // namespace hardwire
