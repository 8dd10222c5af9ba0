// Floorplans a design again, from its program and grids.
#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "models/image/image.h"

namespace hardwire {

// The parts that the design's own program needs, with no places.
std::vector<Layout> list_parts(const Design& design);
std::map<int, TileGrid> grids_of(const Design& design);

// The floorplans that the compiler gives these stages under the design's settings, if each die has a base of its own.
std::vector<Layout> redraw_floorplans(const Design& design);

// As open_image(), but an image from before version 3 is floorplanned again, since its own floorplans leave out much of
// what a die holds.
Image open_redrawn(const std::filesystem::path& folder);

}  // namespace hardwire
