// The widths of the chip's numbers, and the types that hold them. docs/arithmetic.md is the specification.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "models/support/integers.h"

namespace hardwire {

// A wide value is fixed point, and saturates at +-kWideMax.
using Wide = int64_t;
inline constexpr int kWideBits = 36;
inline constexpr int kWideFractionBits = 16;
inline constexpr Wide kWideMax = (Wide{1} << (kWideBits - 1)) - 1;

constexpr double to_real(Wide value) { return static_cast<double>(value) / (1 << kWideFractionBits); }

// Activations enter a tile in blocks. A weight group covers the same inputs. The last of each is padded.
inline constexpr int kBlockSize = 32;
inline constexpr int kActivationBits = 8;
inline constexpr int kMaxExponent = kWideBits - kActivationBits;
inline constexpr int kExponentBits = 6;  // Of a block, and of one head's key or value at one position.

constexpr int block_count(int width) { return static_cast<int>(ceil_div(width, kBlockSize)); }

// Stands for the wide values `values[i] << exponent`.
struct Block {
  std::array<int8_t, kBlockSize> values{};  // Never -128.
  int exponent = 0;
  bool operator==(const Block&) const = default;
};

// A weight is its row's factor, times its group's scale, times the sum of the levels that its planes' codes select.
inline constexpr int kMaxCodeBits = 4;    // Of one plane.
inline constexpr int kMaxWeightBits = 8;  // Of all planes' codes together.
inline constexpr int kLevelBits = 8;      // Signed: one level, and any sum of one level from each plane.
inline constexpr int kGroupScaleBits = 6;
inline constexpr int kMinGroupScale = -(1 << (kGroupScaleBits - 1)), kMaxGroupScale = -kMinGroupScale - 1;

// A weight's width, from the code bits of its planes.
constexpr int weight_bits(std::span<const int> planes) {
  int bits = 0;
  for (const int plane : planes) bits += plane;
  return bits;
}

// Stands for multiplier / 2^shift. Each row of a matrix has one, and each channel of a gain.
struct Factor {
  int16_t multiplier = 0;
  int16_t shift = 0;  // 0 to kMaxFactorShift.
  bool operator==(const Factor&) const = default;
};
inline constexpr int kMultiplierBits = 16, kShiftBits = 6;
inline constexpr int kFactorBits = kMultiplierBits + kShiftBits;
inline constexpr int kMaxFactorShift = (1 << kShiftBits) - 1;
inline constexpr int kBiasBits = kWideBits;  // For each row, in a matrix that has a bias.
inline constexpr int kEpsilonBits = 48;      // For each gain.
inline constexpr int kGainShift = 8;         // A gain's factor is the gain times sqrt(width) / 2^kGainShift.

// A signed sum over `columns` inputs fits this many bits: 64 for the longest vector.
inline constexpr int kMaxColumns = 1 << 16;
constexpr int accumulator_bits(int columns) {
  return kLevelBits + kActivationBits + kGroupScaleBits - 2 + kMaxExponent +
         ceil_log2(int64_t{block_count(columns)} * kBlockSize);
}

// Attention multiplies keys by a query, then values by softmax weights, on the same multipliers.
inline constexpr int kMinKvBits = 4, kMaxKvBits = 16;
inline constexpr int kQueryBits = 16;  // Signed. A softmax weight is as wide, and never negative.
inline constexpr int kScoreBits = 32, kScoreFractionBits = 12;
inline constexpr int kMaxHeadDim = 1 << 10, kPositionBits = 24;
inline constexpr int kMaxCandidates = 1 << 16;

// Each function table has 2^kTableIndexBits segments, and entries from 0 to 2^kTableFractionBits.
inline constexpr int kTableIndexBits = 7, kTableFractionBits = 16;
inline constexpr int kPhaseBits = 32;  // Of a RoPE frequency word, in turns per position.

}  // namespace hardwire
