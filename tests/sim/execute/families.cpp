#include "tests/sim/execute/families.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/import/seeded.h"
#include "models/support/file.h"
#include "tests/support/files.h"

namespace hardwire::testing {
namespace {

std::filesystem::path folder() { return source_dir() / "tests/compiler/import/logits"; }

}  // namespace

std::vector<std::string> family_names() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(folder())) names.push_back(file.path().stem());
  std::ranges::sort(names);
  return names;
}

Model family_model(const std::string& name) {
  return seeded_model(nlohmann::json::parse(read_text(folder() / (name + ".json"))).at("config").dump());
}

}  // namespace hardwire::testing
