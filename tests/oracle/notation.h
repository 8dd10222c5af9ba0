// The manual's notation, and the helpers that its formulas share. A width that the manual promises is checked as the
// value is made.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>

#include "tests/oracle/oracle.h"

namespace hardwire::oracle {

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("the manual's promise is broken: ") + promise);
}

inline Int power(Int n) { return Int{1} << n; }
inline bool fits(Int x, int signed_bits) { return x >= -power(signed_bits - 1) && x < power(signed_bits - 1); }
inline Int magnitude(Int x) { return x < 0 ? -x : x; }
inline Int clamp(Int x, Int limit) { return std::clamp(x, -limit, limit); }
inline Int mod(Int x, Int m) { return (x % m + m) % m; }

inline int length(Int x) {
  int bits = 0;
  while (x >= power(bits)) ++bits;
  return bits;
}

inline Int round(Int x, Int n) {
  if (n > 120) return 0;  // No operand is this long.
  return n > 0 ? (x + power(n - 1)) >> n : x * power(-n);
}

inline int64_t sat(Int x, Counts& counts, const char* kind, int bits = 35) {
  const Int held = clamp(x, power(bits) - 1);
  if (held != x) ++counts[kind];
  return static_cast<int64_t>(held);
}

// The index-th run of `width` values.
inline Values run_of(const Values& x, size_t index, size_t width) {
  require((index + 1) * width <= x.size(), "a run lies within its vector");
  const auto first = x.begin() + static_cast<int64_t>(index * width);
  return {first, first + static_cast<int64_t>(width)};
}

inline void extend(Values& x, const Values& more) { x.insert(x.end(), more.begin(), more.end()); }

// Cuts x into runs of `width`, the last padded with zeros, and shares each one's exponent.
Runs share_runs(Values x, int width, int bits);

Int logistic(Int x);
Int gated(Int x, Function function, int b);

inline Int whole(Int score) { return score >> 12; }
inline Int mantissa(Int score) { return table(Function::kExp2, mod(score, 4096) * 16) / 2; }
inline Int term(Int score, Int top) { return round(mantissa(score) * 512, top - whole(score)); }

}  // namespace hardwire::oracle
