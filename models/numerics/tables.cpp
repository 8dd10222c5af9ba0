#include "models/numerics/tables.h"

#include <cmath>
#include <numbers>

namespace hardwire {

// No entry is near a half before it is rounded (a test holds this), so every maths library gives the same tables.
Table::Table(double (*function)(double)) {
  for (int i = 0; i <= kSegments; ++i) {
    entries_[i] = static_cast<int>(std::lround(kTableOne * function(static_cast<double>(i) / kSegments)));
  }
}

const Tables& tables() {
  static const Tables all{
      .exp2 = Table([](double t) { return std::exp2(t - 1); }),
      .reciprocal = Table([](double t) { return 0.5 / std::max(t, 0.5); }),
      .rsqrt = Table([](double t) { return 0.5 / std::sqrt(std::max(t, 0.25)); }),
      .sigmoid = Table([](double t) { return 1 / (1 + std::exp(-16 * t)); }),
      .sine = Table([](double t) { return std::sin(t * std::numbers::pi / 2); }),
      .gelu = Table([](double t) {
        const double x = 8 * t;
        return (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
      }),
      .quick_gelu = Table([](double t) { return 1 / (1 + std::exp(-1.702 * 8 * t)); }),
      .tanh = Table([](double t) { return std::tanh(4 * t); }),
      .log1p = Table([](double t) { return t == 0 ? 1 : std::log1p(t) / t; }),
  };
  return all;
}

int sigmoid(Wide value) {
  const int share = tables().sigmoid(static_cast<int>(std::min<Wide>(std::abs(value) >> 4, kTableOne)));
  return value < 0 ? kTableOne - share : share;
}

SoftCap::SoftCap(double limit, int fraction_bits)
    : limit_(std::llround(std::ldexp(limit, fraction_bits))), inverse_((int64_t{1} << 46) / limit_) {}

int64_t SoftCap::operator()(int64_t value) const {
  const int64_t argument = round_shift(std::min(std::abs(value), 4 * limit_) * inverse_, 32);
  const int64_t magnitude = round_shift(limit_ * tables().tanh(static_cast<int>(argument)), kTableFractionBits);
  return value < 0 ? -magnitude : magnitude;
}

int exp_mantissa(int32_t score) {
  const int fraction = score & ((1 << kScoreFractionBits) - 1);
  return tables().exp2(fraction << (kTableFractionBits - kScoreFractionBits)) >> 1;
}

}  // namespace hardwire
