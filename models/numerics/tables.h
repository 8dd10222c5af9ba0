// The chip's function tables. All have the same shape and the same interpolator.
#pragma once

#include <array>
#include <cstdint>

#include "models/numerics/fixed_point.h"

namespace hardwire {

inline constexpr int kTableOne = 1 << kTableFractionBits;

// A function from [0, 1] to [0, 1]. Arguments and results have kTableFractionBits.
class Table {
 public:
  static constexpr int kSegments = 1 << kTableIndexBits;

  explicit Table(double (*function)(double));

  int entry(int index) const { return entries_[index]; }  // From 0 to kSegments.

  int operator()(int argument) const {
    constexpr int kOffsetBits = kTableFractionBits - kTableIndexBits;
    const int index = argument >> kOffsetBits, offset = argument & ((1 << kOffsetBits) - 1);
    return entries_[index] + round_shift((entries_[index + 1] - entries_[index]) * offset, kOffsetBits);
  }

 private:
  std::array<int, kSegments + 2> entries_{};  // An argument of 1 reads the last, and gives it no weight.
};

struct Tables {
  Table exp2;        // 2^(t - 1)
  Table reciprocal;  // 1 / 2t, from t = 1/2
  Table rsqrt;       // 1 / (2 sqrt t), from t = 1/4
  Table sigmoid;     // 1 / (1 + e^(-16 t))
  Table sine;        // sin(t pi / 2)
  Table gelu;        // GELU(8t) / 8t, in the approximation by tanh
  Table quick_gelu;  // 1 / (1 + e^(-1.702 * 8t))
  Table tanh;        // tanh(4t)
  Table log1p;       // ln(1 + t) / t
};
const Tables& tables();

inline constexpr int64_t kLog2E = 94548;  // With kTableFractionBits.

// With kTableFractionBits.
int sigmoid(Wide value);

// limit * tanh(value / limit), for values with so many bits of fraction.
class SoftCap {
 public:
  SoftCap(double limit, int fraction_bits);
  int64_t operator()(int64_t value) const;

 private:
  int64_t limit_, inverse_;
};

// 2^score is proportional to exp_mantissa(score) * 2^exp_whole(score). The mantissa is from 2^14 to 2^15 - 1.
constexpr int exp_whole(int32_t score) { return score >> kScoreFractionBits; }
int exp_mantissa(int32_t score);

// 2^score as a term of a softmax's sum, in which the highest exp_whole() is `top`.
inline constexpr int kSumGuardBits = 9;
inline int exp_term(int32_t score, int top) {
  return round_shift(exp_mantissa(score) << kSumGuardBits, top - exp_whole(score));
}

}  // namespace hardwire
