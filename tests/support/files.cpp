#include "tests/support/files.h"

#include <cstdlib>
#include <stdexcept>

namespace hardwire::testing {
namespace fs = std::filesystem;
namespace {

std::optional<fs::path> path_from(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace

TempFolder::TempFolder() {
  std::string name = fs::temp_directory_path() / "hardwire-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path source_dir() { return HARDWIRE_SOURCE_DIR; }
fs::path binary_dir() { return HARDWIRE_BINARY_DIR; }

std::optional<fs::path> outside_data(const std::string& name) {
  const auto root = path_from("HARDWIRE_TEST_DATA");
  if (!root || !fs::exists(*root / name)) return std::nullopt;
  return *root / name;
}

std::optional<fs::path> outside_python() { return path_from("HARDWIRE_TEST_PYTHON"); }
bool outside_hub() { return path_from("HARDWIRE_TEST_HUB").has_value(); }

}  // namespace hardwire::testing
