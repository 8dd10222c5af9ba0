// A chip's base: all of its dies but the programmable layers. It is a design whose parts state their capacities.
// docs/base.md is the manual.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/image/design.h"

namespace hardwire {

// Whether the design's parts state their capacities, which may be more than its own program needs.
bool has_room_to_spare(const Design& design);

// The same design, with every part's capacity.
Design base_of(Design design);

// The bits of ROM that the design's own program fills, over all its dies.
int64_t programmed_bits(const Design& design);

// A digest of all that is not programmable.
std::string base_id(const Design& design);

// Whether a setting shapes the silicon. The others say how to round the weights, or how the chip is used and paid for.
bool shapes_base(const std::string& key);
// Refuses settings that would need other silicon.
void check_settings(const Architecture& arch, const Design& base);

// All that the dies of a design on a base lack for its program, in words. check_capacity throws them as DoesNotFit.
std::vector<std::string> shortfalls(const Design& design);
void check_capacity(const Design& design);

// These three change a base, and floorplan it again. `tenant` must have been compiled onto the base.
void make_room_for(Design& base, const Design& tenant);
void deepen_memories(Design& base, double share);
void rebuild(Design& base);

// One base for all the design's dies, and one for all its KV dies. Each has the grids of the busiest.
Design shared_base(Design design);

}  // namespace hardwire
