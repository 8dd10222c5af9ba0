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
  };
  return all;
}

int exp_mantissa(int32_t score) {
  const int fraction = score & ((1 << kScoreFractionBits) - 1);
  return tables().exp2(fraction << (kTableFractionBits - kScoreFractionBits)) >> 1;
}

}  // namespace hardwire
