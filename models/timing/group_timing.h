// The cycles of experts, links and LoRA. Route and combine are those of rtl/units/vector to the cycle.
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

// A matrix whose LoRA update is computed beside the tiles. `rows` is 0 if the update's second half must wait for an
// all-reduce, whose timing before_lora() then gives.
Timing beside_lora(const Architecture& arch, Timing timing, int columns, int rows);
Timing before_lora(const Architecture& arch, Timing timing, int rows);

}  // namespace hardwire
