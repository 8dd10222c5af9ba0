// A workload's times in closed form, from the static schedule. It runs no events.
#pragma once

#include "models/image/design.h"
#include "models/timing/performance.h"

namespace hardwire {

// How many of the requests the card's slots and KV pages hold at once, to the ends of their replies.
int users_at_once(const Design& design, const Workload& workload);

// How many they hold at the start. Any beyond users_at_once are pre-empted as the replies grow.
int users_admitted(const Design& design, const Workload& workload);

// For one user it follows the card to the cycle, apart from averaging the context over runs of positions. For several,
// it takes them to be admitted in equal groups, and extrapolates from the first rounds of their waves. If they
// outgrow the KV cache, it counts their work by a replay of the paging policy, and takes each kind at its mean cost.
Performance estimate(const Design& design, const Workload& workload);

}  // namespace hardwire
