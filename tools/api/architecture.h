// The options that choose the architecture for a model.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hardwire::api {

struct ArchitectureOptions {
  std::optional<std::string> arch;   // A preset or a YAML file. The default is hc1.
  std::vector<std::string> set;      // KEY=VALUE overrides, applied in order.
  std::optional<std::string> draft;  // A draft model to etch beside the model. It makes speculation.method `draft`.
};

}  // namespace hardwire::api
