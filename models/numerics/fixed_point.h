// Rounding, saturation and block exponents: the steps that every operation shares.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "models/isa/format.h"

namespace hardwire {

using Int128 = __int128;

// value / 2^shift to the nearest integer, halves going up. `shift` is not negative, and 2 * value fits the type.
template <typename Integer>
constexpr Integer round_shift(Integer value, int shift) {
  return ((value * 2 >> std::min<int>(shift, 8 * sizeof(Integer) - 1)) + 1) >> 1;
}

// The one way that a result gets its final width. Counts the results that were clamped.
class Saturator {
 public:
  explicit Saturator(int64_t limit = kWideMax) : limit_(limit) {}

  template <typename Integer>
  int64_t clamp(Integer value) {
    if (value >= -limit_ && value <= limit_) [[likely]] {
      return static_cast<int64_t>(value);
    }
    ++count_;
    return value < 0 ? -limit_ : limit_;
  }

  // value * multiplier / 2^shift, rounded, plus `bias`, clamped. `shift` may be negative, within 127 bits in all.
  [[gnu::always_inline]] int64_t scale(int64_t value, int64_t multiplier, int shift, int64_t bias = 0) {
    // Nearly every product fits 64 bits, which are much quicker to shift.
    int64_t product = 0;
    if (shift > 1 && shift <= 64 && !__builtin_mul_overflow(value, multiplier, &product)) [[likely]] {
      return clamp((((product >> (shift - 1)) + 1) >> 1) + bias);
    }
    const Int128 exact = Int128{value} * multiplier;
    return clamp((shift < 0 ? exact << -shift : round_shift(exact, shift)) + bias);
  }

  int64_t count() const { return count_; }

 private:
  int64_t limit_, count_ = 0;
};

// Rounds `values` to signed `bits`-bit mantissas that share the returned exponent. With `clips`, a value that is less
// than two steps beyond the mantissas' range is clamped, and does not halve the others' precision.
template <typename Mantissa>
int share_exponent(std::span<const Wide> values, int bits, Mantissa* mantissas, bool clips = false) {
  uint64_t largest = 0;
  for (const Wide value : values) largest = std::max<uint64_t>(largest, std::abs(value));
  int exponent = std::max(0, static_cast<int>(std::bit_width(largest)) - (bits - 1));
  if (clips && exponent > 0 && largest >> (exponent - 1) < (1U << (bits - 1)) + 2) --exponent;
  const Wide half = Wide{1} << exponent >> 1, limit = (1 << (bits - 1)) - 1;
  for (const Wide value : values) {
    *mantissas++ = static_cast<Mantissa>(std::clamp((value + half) >> exponent, -limit, limit));
  }
  return exponent;
}

}  // namespace hardwire
