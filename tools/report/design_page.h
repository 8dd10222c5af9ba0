// The page of `hardwire report`. docs/report.md describes it.
#pragma once

#include <optional>
#include <string>

#include "models/image/image.h"
#include "tools/measure/measure.h"
#include "tools/serving/served.h"

namespace hardwire {

// Returns the HTML, and adds `uncertainty` to `result`, which is the result of `sim` for the same load. The page
// describes `workload`, or the median request of `served` if the load went through a server.
std::string design_page(const Image& image, Workload workload, Fidelity fidelity, const std::optional<Served>& served,
                        Result& result);

}  // namespace hardwire
