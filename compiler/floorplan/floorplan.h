// Gives every part its place on the die, and measures the distances between them.
#pragma once

#include <map>
#include <vector>

#include "models/image/layout.h"
#include "models/isa/slicing.h"
#include "models/settings/architecture.h"

namespace hardwire {

// The die has a reticle's proportions. The host interface, the ports and the embedding lie along its lower edge, and
// the stages snake upwards from there. In each stage the vector unit is in the middle, with the KV banks to its sides
// and the rows of tiles above and below. `grids` has the grid of each stage on the die.
void place(const Architecture& arch, Layout& layout, const std::map<int, TileGrid>& grids);

// The longest Manhattan distances from the centre of a stage's vector unit to the centres of the parts that it serves.
// Banks on a die of their own are measured from its port, and the way to another die leads through the ports of both.
struct Reach {
  double tiles_mm = 0, banks_mm = 0, embedding_mm = 0, ports_mm = 0, next_stage_mm = 0;
};
std::vector<Reach> reach_of_stages(const std::vector<Layout>& layouts);

}  // namespace hardwire
