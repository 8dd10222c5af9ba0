// The work that a workload makes, in closed form.
#pragma once

#include "models/image/design.h"
#include "models/timing/performance.h"

namespace hardwire {

int64_t pcie_bytes(const Design& design, const Workload& request);

// One token at each of `count` positions, of which `sampling` go through the head.
Activity run_of_tokens(const Design& design, int first, int count, double sampling);

// The waves, and the bytes on links and from KV memories, depend on the other requests, and are left at 0.
Activity request_activity(const Design& design, const Workload& request);

}  // namespace hardwire
