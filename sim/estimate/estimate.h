// A workload's times from a queueing model of its waves, each of which is timed in closed form.
#pragma once

#include "models/image/design.h"
#include "models/timing/performance.h"

namespace hardwire {

// How many of the requests the card's slots and KV pages hold at once, to the ends of their replies.
int users_at_once(const Design& design, const Workload& workload);

// How many requests the slots and pages hold at the start. Requests beyond users_at_once are pre-empted as the replies
// grow.
int users_admitted(const Design& design, const Workload& workload);

// Follows the waves through the model of wave_queue.h. Beyond a few requests for each slot, the rest are extrapolated.
// GPUs have an estimate of their own, in gpu_estimate.h.
Performance estimate(const Design& design, const Workload& workload);

// The relative error to allow for in an estimate's times. docs/checks.md has the measurements behind it.
double estimate_error(const Design& design, const Workload& workload);

}  // namespace hardwire
