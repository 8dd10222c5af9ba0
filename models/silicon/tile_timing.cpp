// The timing of the tile unit.
#include <algorithm>

#include "models/silicon/pipeline.h"

namespace hardwire {
using namespace pipeline;

namespace {

// The sums of a pass leave the tiles `drain_width` at a time, while the next pass runs.
Timing tile_timing(const Architecture& arch, const TileGrid& grid, const Slicing& slicing, double reach_mm,
                   int drain_width) {
  const auto drain = static_cast<int>(ceil_div(int64_t{grid.columns} * grid.outputs, drain_width));
  const int work = slicing.passes * std::max(slicing.steps, drain);
  constexpr int kTile = kSelect + ceil_log2(kBlockSize) + kMultiply + 1;  // The group's scale, then the accumulator.
  return {.work = work,
          .pipeline = kBuffer + kTile + ceil_log2(grid.rows) + drain + kMultiply + kRound,
          .wires = 2 * wire_cycles(arch, reach_mm),
          .busy = work};
}

}  // namespace

Timing linear_timing(const Architecture& arch, const TileGrid& grid, const Slicing& slicing, double reach_mm) {
  Timing timing = tile_timing(arch, grid, slicing, reach_mm, arch.vector.width);
  timing.pipeline += kIssue;
  return timing;
}

// Each of the sampler's sorters takes a logit a cycle. They are then merged, a candidate a cycle.
Timing head_timing(const Architecture& arch, const TileGrid& grid, const Slicing& slicing, double reach_mm) {
  Timing timing = tile_timing(arch, grid, slicing, reach_mm, arch.sampler.width);
  timing.pipeline += arch.sampler.candidates;
  return blocking(timing);
}

}  // namespace hardwire
