// The arguments and flags that several commands have.
#pragma once

#include <optional>
#include <string>

#include "tools/api/architecture.h"
#include "tools/cli/option.h"

namespace hardwire {

Option model_argument(std::string& value);
Option design_argument(std::string& value);

Option arch_option(api::ArchitectureOptions& architecture);
Option set_option(api::ArchitectureOptions& architecture);
Option draft_option(api::ArchitectureOptions& architecture);
Option threads_option(std::optional<int>& value);
Option faults_option(std::optional<std::string>& value);
Option timeline_option(std::optional<std::string>& value);

// Turns each KEY into "KEY=", which is how completion offers an assignment.
Words with_equals_signs(Words keys);

}  // namespace hardwire
