// Checks of the widths and layouts that the manual promises.
#pragma once

#include <stdexcept>
#include <string>

#include "tests/oracle/oracle.h"

namespace hardwire::oracle {

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("the manual's promise is broken: ") + promise);
}

inline Int power(Int n) { return Int{1} << n; }
inline bool fits(Int x, int signed_bits) { return x >= -power(signed_bits - 1) && x < power(signed_bits - 1); }

}  // namespace hardwire::oracle
