// Resolves the settings that are `auto` by die.objective. docs/dies.md gives the method.
#pragma once

#include <functional>

#include "compiler/import/model.h"
#include "models/image/design.h"
#include "models/settings/architecture.h"
#include "models/timing/performance.h"

namespace hardwire {

// What designs are compared on, so that a chip does not depend on the command that compiled it: one user's default
// request, shortened to what the KV cache holds.
Workload reference_workload(const Design& design);

// The architecture with the die.count, die.group and weights.code_bits that serve its objective best, of those that are
// `auto`. If no design fits, it gives the one that comes nearest, and lower() then says why. `prepare` gives
// each candidate what no setting holds, such as measured routing, before it is timed.
Architecture resolve_autos(const Model& model, const Architecture& arch,
                           const std::function<void(Design&)>& prepare = {});

}  // namespace hardwire
