// What the floorplan says of a stage: how long its wires are, and how much logic its units clock.
#pragma once

#include <vector>

#include "models/image/design.h"

namespace hardwire {

// For one die of the stage's group. A bus is as long as half the perimeter of the box around what it joins, and every
// bus joins the vector unit, or on a KV die the ports.
struct StageSite {
  double row_mm = 0, column_mm = 0;  // The mean bus of a row of tiles, and of a column.
  double banks_mm = 0, embedding_mm = 0, sampler_mm = 0, ports_mm = 0;
  double send_mm = 0;  // To the next stage's vector unit, on whichever dies.
  // From a bit in a memory to the logic along the middle of its part: a quarter of the part's shorter side.
  double in_tile_mm = 0, in_bank_mm = 0;
  double tile_gates = 0, bank_gates = 0, vector_gates = 0, sampler_gates = 0;  // Of one part.
};

std::vector<StageSite> stage_sites(const Design& design);

}  // namespace hardwire
