// The cycles of experts, links and memory off the die. Route and combine are those of rtl/units/vector to the cycle.
// The others have no RTL, so each borrows the pipeline depth of the most similar unit that has.
#pragma once

#include "models/timing/latency.h"

namespace hardwire {

// The logits that the router takes in a cycle.
int router_lanes(int experts);
Timing route_timing(const Architecture& arch, int experts, int active, const Router& router);
Timing combine_timing(const Architecture& arch, int width);

// A vector's way from the vector unit to the die's ports and back. The time on the links comes on top.
Timing port_timing(const Architecture& arch, const Buffer& vector, double reach_mm);

// The same work, once for each of a token's experts on the busiest die.
Timing for_each_expert(Timing timing);

// A KV cache off the die streams in once for each token.
Timing with_cache_off_die(const Architecture& arch, Timing timing, const AttentionShape& shape);

}  // namespace hardwire
