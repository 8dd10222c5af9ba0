// For tests that write an architecture file and load it.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "models/settings/architecture.h"
#include "models/support/file.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire {

class ArchitectureFile : public ::testing::Test {
 protected:
  Architecture load(const std::string& text, const std::vector<std::string>& overrides = {}) {
    write_file(folder / "chip.yaml", text);
    return load_architecture(folder / "chip.yaml", overrides);
  }
  std::string refusal(const std::string& text, const std::vector<std::string>& overrides = {}) {
    return testing::refusal([&] { load(text, overrides); });
  }

  testing::TempFolder folder;
};

}  // namespace hardwire
