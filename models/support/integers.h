// Whole-number arithmetic for sizes and counts.
#pragma once

#include <bit>
#include <cstdint>

namespace hardwire {

constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return ceil_div(value, multiple) * multiple; }

// The depth of a binary tree with `leaves` leaves.
constexpr int ceil_log2(int64_t leaves) {
  return leaves <= 1 ? 0 : static_cast<int>(std::bit_width(static_cast<uint64_t>(leaves - 1)));
}

}  // namespace hardwire
