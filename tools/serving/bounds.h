// The most output tokens a second that each resource allows, for equal requests. The lowest bound is the bottleneck.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "models/image/design.h"
#include "models/timing/performance.h"
#include "models/workload/arrivals.h"
#include "tools/serving/plan.h"

namespace hardwire {

struct Bound {
  std::string_view name;
  double tokens_per_s = 0;
};

// The bounds, lowest first. A resource that the design lacks has no bound. `alone` is one request on an idle card
// with no power cap, and `run` gives the energy of a token.
std::vector<Bound> throughput_bounds(const Design& design, const Workload& workload, const ServingPlan& plan,
                                     const Performance& alone, const Performance& run);

// With fewer cards than this, a failed card included, the queue grows for as long as such requests or sessions arrive,
// `rate` a second. A short run can hide that. Nothing if the router, or the largest server, cannot keep up.
std::optional<int> cards_to_keep_up(const Design& design, const Arrivals& arrivals, double rate,
                                    const ServingPlan& plan);

}  // namespace hardwire
