#include "tests/support/files.h"

#include "models/support/environment.h"

namespace hardwire::testing {
namespace fs = std::filesystem;

fs::path source_dir() { return HARDWIRE_SOURCE_DIR; }
fs::path binary_dir() { return HARDWIRE_BINARY_DIR; }

std::optional<fs::path> outside_data(const std::string& name) {
  const fs::path root = environment("HARDWIRE_TEST_DATA");
  if (root.empty() || !fs::exists(root / name)) return std::nullopt;
  return root / name;
}

std::optional<fs::path> outside_python() {
  const fs::path python = environment("HARDWIRE_TEST_PYTHON");
  return python.empty() ? std::nullopt : std::optional(python);
}

bool outside_hub() { return !environment("HARDWIRE_TEST_HUB").empty(); }

}  // namespace hardwire::testing
