// The most output tokens a second that each resource allows, for equal requests. The lowest is what limits a run.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "models/image/design.h"
#include "models/timing/performance.h"
#include "tools/serving/plan.h"

namespace hardwire {

struct Bound {
  std::string_view name;
  double tokens_per_s = 0;
};

// The lowest first, without those of resources that the design lacks. `alone` is one request on an idle card
// with no power cap, and `run` gives the energy of a token.
std::vector<Bound> throughput_bounds(const Design& design, const Workload& workload, const ServingPlan& plan,
                                     const Performance& alone, const Performance& run);

// With fewer cards than this, the failed one included, the queue of such requests grows for as long as they come.
// Nothing if the router, or the largest server, cannot keep up.
std::optional<int> cards_to_keep_up(const Design& design, Workload request, double per_s, const ServingPlan& plan);

}  // namespace hardwire
