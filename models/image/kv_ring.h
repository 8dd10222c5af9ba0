// How much of the KV cache a layer with a sliding window keeps. docs/sliding-windows.md describes the rings.
#pragma once

#include <cstdint>

#include "models/image/design.h"

namespace hardwire {

// The length of the ring that each request slot has in a layer of this window, or 0 if the layer's cache is paged.
// Position p lies at p % length, and so in bank p % banks, as it would in a page.
int ring_positions(const Architecture& arch, const KvCache& kv, int window);

// What one layer's cache holds for all users together: whole rows of the banks, and never more than its pages would.
// A window of 0 is full attention.
int64_t positions_held(const Architecture& arch, const KvCache& kv, int window);

// Whether any state lies in a request's slot, as rings and recurrent states do. Such a request must run from position
// 0.
bool has_slot_states(const Design& design);

}  // namespace hardwire
