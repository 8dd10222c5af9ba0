// The flags of `sim` and `report` that describe the requests and the server.
#pragma once

#include <vector>

#include "tools/api/load.h"
#include "tools/cli/option.h"

namespace hardwire {

std::vector<Option> load_options(api::LoadOptions& load);

}  // namespace hardwire
