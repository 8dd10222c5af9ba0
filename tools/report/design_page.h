// The page of `hardwire report`. docs/report.md describes it.
#pragma once

#include <optional>
#include <string>

#include "models/image/image.h"
#include "tools/measure/measure.h"
#include "tools/serving/served.h"

namespace hardwire {

// `result` is what `sim` gave for the load, which was `served` or else began with `workload`. It gains `uncertainty`.
std::string design_page(const Image& image, Workload workload, Fidelity fidelity, const std::optional<Served>& served,
                        Result& result);

}  // namespace hardwire
