// Trellis-coded quantisation (Marcellin and Fischer, 1990), with Ungerboeck's code of eight states. One stored bit of
// each weight enters a shift register, which gives the two lowest bits of the weight's code. So b stored bits choose
// among 2^(b+1) levels. Each word here has a bit for each column of a weight group, with column 0 lowest.
#pragma once

#include <cstdint>
#include <span>

namespace hardwire {

inline constexpr int kTrellisStates = 8;  // The stored bits of the next three columns.

// Bits 0 and 1 of the codes.
constexpr uint32_t trellis_bit_0(uint32_t stored) { return stored >> 2; }
constexpr uint32_t trellis_bit_1(uint32_t stored) { return stored ^ stored >> 1 ^ stored >> 3; }

// The two lowest bits of column 0's code.
constexpr int trellis_subset(uint32_t stored) {
  return static_cast<int>((trellis_bit_1(stored) & 1) << 1 | (trellis_bit_0(stored) & 1));
}

// The stored bits that give these codes their bit 1.
constexpr uint32_t trellis_path(std::span<const uint8_t> codes) {
  uint32_t stored = 0;
  for (size_t column = codes.size(); column-- > 0;) {
    stored <<= 1;
    stored |= (trellis_bit_1(stored) ^ codes[column] >> 1) & 1;
  }
  return stored;
}

}  // namespace hardwire
