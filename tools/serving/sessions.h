// The results of agents' sessions: simulated on a server, or estimated for one card.
#pragma once

#include "models/image/image.h"
#include "models/workload/arrivals.h"
#include "tools/measure/result.h"
#include "tools/serving/served.h"

namespace hardwire {

// Throws InputError unless the last turn fits the design.
void check_sessions(const Design& design, const Workload& turn, const Sessions& sessions);

// The keys under `turns` and `sessions`.
void add_sessions(Result& result, const Served& served, const Sessions& sessions);

// The users take each turn together, and then all run their tools.
Result estimate_sessions(const Image& image, const Workload& turn, const Sessions& sessions);

}  // namespace hardwire
