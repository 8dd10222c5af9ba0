// Gives every part its place on the die, and measures the distances between them.
#pragma once

#include <vector>

#include "models/chip/architecture.h"
#include "models/chip/layout.h"
#include "models/silicon/slicing.h"

namespace hardwire {

// The die has a reticle's proportions. The host interface and the embedding lie along its lower edge, and the stages
// snake upwards from there. In each stage the vector unit is in the middle, with the KV banks to its sides and the
// rows of tiles above and below.
Layout place(const Architecture& arch, std::vector<Part> parts, const std::vector<TileGrid>& grids);

// The longest Manhattan distance from the centre of one stage's vector unit to the centre of a part of this kind in
// another stage, or the same.
double reach_mm(const Layout& layout, int from_stage, Part::Kind kind, int to_stage);

}  // namespace hardwire
