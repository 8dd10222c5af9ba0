// An environment variable that names a file or a folder.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>

namespace hardwire {

// Nothing, if it is unset or empty.
inline std::optional<std::filesystem::path> path_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace hardwire
