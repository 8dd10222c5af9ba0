// A die's area beyond that of its parts' contents, and the whole by block.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "models/image/layout.h"
#include "models/settings/architecture.h"

namespace hardwire {

// What a part needs round it: clock tree, scan, self-test, repair, check bits, power grid and power switches.
double overhead_mm2(const Architecture& arch, const Part& part);

// Contents that are never gated, with those overheads.
double with_overheads_mm2(const Technology& technology, const Contents& contents);

// The areas sum to the floorplan's.
std::vector<std::pair<std::string, double>> area_by_block_mm2(const Architecture& arch, const Layout& layout);

// A tile that can stand in for any of the floorplan's, so it has SRAM where they have ROM. 0 if they hold no ROM.
double spare_tile_mm2(const Technology& technology, const Layout& layout);

// The die as it is made, which must fit die.max_area_mm2: its floorplan and cost.spare_tiles.
double made_area_mm2(const Architecture& arch, const Layout& layout);

inline constexpr double kReticleAspect = 26.0 / 33.0;  // Every die has this shape.

// The smallest die that has room for its KV memory: for the PHYs on three of its sides, and for bonded dies on top.
double least_die_mm2(const Architecture& arch, int devices);

// Whether that sets the die's size. All the room between its parts then counts as the memory's.
bool is_padded(const Architecture& arch, const Layout& layout);

}  // namespace hardwire
