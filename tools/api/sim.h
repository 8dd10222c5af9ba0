// hardwire sim: times a design under a load, without computing values. docs/simulate.md is the manual.
#pragma once

#include <optional>
#include <string>

#include "tools/api/architecture.h"
#include "tools/api/command.h"
#include "tools/api/load.h"

namespace hardwire::api {

struct SimOptions {
  std::string design;  // A chip image, or a model to compile from its shape.
  ArchitectureOptions architecture;
  LoadOptions load;
  std::optional<std::string> timeline;  // A Perfetto trace to write.
  std::optional<std::string> routing;   // A file from eval's save_routing, in place of the seeded draw of experts.
};

CommandResult sim(const SimOptions& options, const Observer& observer = {});

}  // namespace hardwire::api
