// Long texts, for tests of limits.
#pragma once

#include <string>
#include <string_view>

namespace hardwire::testing {

inline std::string repeated(std::string_view piece, size_t times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

}  // namespace hardwire::testing
