// The vias that hold tiles' weights. docs/layout.md gives the pattern.
#pragma once

#include <string>
#include <vector>

#include "compiler/layout/gds_file.h"
#include "models/numerics/rom.h"

namespace hardwire {

// A tile, and the strip that its ROM takes.
struct ViaTile {
  const Macro* macro = nullptr;
  Box rom;
};

// Writes a cell for each tile, under the tile's name and in the coordinates of its die, and the via cells they use.
void write_vias(GdsFile& file, const Design& design, const Rom& rom, const std::vector<ViaTile>& tiles);

}  // namespace hardwire
