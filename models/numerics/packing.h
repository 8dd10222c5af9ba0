// The order of a matrix's codes and scales in the ROM file, chosen so that SIMD lanes are rows.
//
// Rows come in panels of 16, padded with zeros. Scales are [panel][group][row]. Codes are [panel][group][line][row],
// each a 32-bit word, and a plane of b bits has b lines. The 32 codes of a row's group are 8 quads of 4 neighbouring
// columns, one column to each byte of the word.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/numerics/rom.h"

namespace hardwire {

inline constexpr int kPanelRows = 16;
inline constexpr int kQuads = kBlockSize / 4;
inline constexpr int kLineBytes = kPanelRows * 4;
inline constexpr uint32_t kEachByte = 0x01010101;

constexpr int panel_count(int rows) { return static_cast<int>(ceil_div(rows, kPanelRows)); }

// Each byte of a line holds as many whole codes as fit, lowest first. Three-bit codes leave two bits of each line:
// lines 0 and 1 have there the low bits of quads 6 and 7, and line 2 has their top bits.
// `Words` is uint32_t, or a vector of them. Inlining lets the caller's instruction set apply.
template <typename Words>
[[gnu::always_inline]] inline void extract_quad(const Words* lines, int bits, int quad, Words& codes) {
  const int per_line = 8 / bits;
  if (quad < per_line * bits) {
    codes = lines[quad / per_line] >> (quad % per_line * bits) & (kEachByte * ((1 << bits) - 1));
  } else {
    codes = (lines[quad - 6] >> 6 & (kEachByte * 3)) | (lines[2] >> (quad - 2) & (kEachByte * 4));
  }
}

std::vector<uint8_t> pack_codes(const QuantizedMatrix& matrix);
std::vector<int8_t> pack_scales(const QuantizedMatrix& matrix);

// One row's group, in the form of QuantizedMatrix::codes.
std::array<uint8_t, kBlockSize> unpack_codes(const PackedMatrix& matrix, int row, int group);

// One bit of each of a group's codes, with column 0 lowest.
uint32_t bit_slice(const std::array<uint8_t, kBlockSize>& codes, int bit);

// Whether bit 0 of every code is the one that a trellis decoder gives.
bool follows_trellis(const PackedMatrix& matrix);

// In panels, which is [panel][group], and in rows, which is [panel][group][row].
constexpr int64_t group_index(int columns, int panel, int group) {
  return int64_t{panel} * block_count(columns) + group;
}
constexpr int64_t scale_index(int columns, int row, int group) {
  return group_index(columns, row / kPanelRows, group) * kPanelRows + row % kPanelRows;
}

}  // namespace hardwire
