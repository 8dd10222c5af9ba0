// Rounding, saturation and block exponents: the steps that every operation shares.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "models/numerics/format.h"

namespace hardwire {

using Int128 = __int128;

// value / 2^shift to the nearest integer, halves going up. `shift` is not negative, and 2 * value fits the type.
template <typename Integer>
constexpr Integer round_shift(Integer value, int shift) {
  return ((value * 2 >> std::min<int>(shift, 8 * sizeof(Integer) - 1)) + 1) >> 1;
}

// Clamps results to +-limit, and counts those that were beyond it.
class Saturator {
 public:
  explicit Saturator(int64_t limit = kWideMax) : limit_(limit) {}

  template <typename Integer>
  int64_t operator()(Integer value) {
    if (value >= -limit_ && value <= limit_) [[likely]] {
      return static_cast<int64_t>(value);
    }
    ++count_;
    return value < 0 ? -limit_ : limit_;
  }

  // value / 2^shift, rounded and clamped. `shift` may be as low as -63.
  int64_t operator()(int64_t value, int shift) {
    return shift >= 0 ? (*this)(round_shift(value, shift)) : (*this)(Int128{value} << -shift);
  }

  int64_t count() const { return count_; }

 private:
  int64_t limit_, count_ = 0;
};

// Rounds `values` to signed `bits`-bit mantissas that share the returned exponent.
template <typename Mantissa>
int share_exponent(std::span<const Wide> values, int bits, Mantissa* mantissas) {
  uint64_t magnitudes = 0;
  for (const Wide value : values) magnitudes |= std::abs(value);
  const int exponent = std::max(0, static_cast<int>(std::bit_width(magnitudes)) - (bits - 1));
  const Wide half = Wide{1} << exponent >> 1, limit = (1 << (bits - 1)) - 1;
  for (const Wide value : values) {
    *mantissas++ = static_cast<Mantissa>(std::clamp((value + half) >> exponent, -limit, limit));
  }
  return exponent;
}

}  // namespace hardwire
