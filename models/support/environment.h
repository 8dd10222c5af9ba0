// Environment variables.
#pragma once

#include <cstdlib>
#include <string>

namespace hardwire {

// The variable's value, or `fallback` if it is unset or empty.
inline std::string environment(const char* name, const std::string& fallback = {}) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? fallback : value;
}

}  // namespace hardwire
