// Percentiles by the nearest-rank method, which always returns one of the values.
#pragma once

#include <iterator>

#include "models/support/integers.h"

namespace hardwire {

// The first value that has at least `per_mille` thousandths of the values at or before it: for ascending values, 990
// gives the 99th percentile. `sorted` must not be empty, and `per_mille` is from 1 to 1,000.
inline double nearest_rank(const auto& sorted, int per_mille) {
  return sorted[ceil_div(per_mille * std::ssize(sorted), 1000) - 1];
}

}  // namespace hardwire
