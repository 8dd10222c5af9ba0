// A tiny model of each family, with seeded weights.
#pragma once

#include <string>
#include <vector>

#include "compiler/import/model.h"

namespace hardwire::testing {

// The names of the files in tests/compiler/import/logits.
std::vector<std::string> family_names();
Model family_model(const std::string& name);

}  // namespace hardwire::testing
