#include "models/silicon/latency.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace hardwire {
namespace {

// Pipeline registers, in cycles. An adder or comparator tree adds one for each level.
constexpr int kIssue = 2;              // The sequencer sees that operands are ready, and starts a unit.
constexpr int kBuffer = 2;             // Reading a buffer, and writing one.
constexpr int kMultiply = 2;           // A wide multiplier.
constexpr int kRound = 2;              // Shift, round and saturate.
constexpr int kTable = 2 + kMultiply;  // Normalise, look up and interpolate.
constexpr int kMacroRead = 2;
constexpr int kSelect = 2;  // The product bank, and the lanes' multiplexers.
constexpr int kQuantize = ceil_log2(kBlockSize) + kRound;

// A unit that takes nothing new until its result is out.
Timing blocking(Timing timing) {
  timing.busy = timing.work + timing.pipeline + timing.wires;
  timing.pipeline += kIssue;
  return timing;
}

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

int wire_cycles(const Architecture& arch, double length_mm) {
  return static_cast<int>(std::ceil(length_mm * arch.technology.wire_ps_per_mm * arch.clock_mhz * 1e-6));
}

int beats(const Architecture& arch, int width) { return static_cast<int>(ceil_div(width, arch.vector.width)); }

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

Timing embed_timing(const Architecture& arch, int width, double reach_mm) {
  return blocking({.work = beats(arch, width),
                   .pipeline = kMacroRead + 2 * kMultiply + kRound,
                   .wires = 2 * wire_cycles(arch, reach_mm)});
}

Timing vector_timing(const Architecture& arch, Opcode opcode, int width, int head_dim) {
  const int pass = beats(arch, width);
  // A norm sums squares in one pass, and scales by the root's reciprocal and the gain in another.
  const auto norm = [&](int span) {
    return 3 * kMultiply + ceil_log2(std::min(span, arch.vector.width)) + 1 + kTable + kRound;
  };
  switch (opcode) {
    case Opcode::kNorm: return blocking({.work = 2 * pass, .pipeline = kBuffer + norm(width) + kQuantize});
    case Opcode::kHeadNorm: return blocking({.work = 2 * pass, .pipeline = kBuffer + norm(head_dim)});
    case Opcode::kRope: return blocking({.work = pass, .pipeline = kBuffer + kTable + 2 * kMultiply + kRound});
    case Opcode::kQuantize: return blocking({.work = pass, .pipeline = kBuffer + kQuantize});
    case Opcode::kSwiglu:
      return blocking({.work = pass, .pipeline = kBuffer + kTable + kMultiply + kRound + kQuantize});
    case Opcode::kAdd: return blocking({.work = pass, .pipeline = kBuffer + 1});
    default: throw std::logic_error("not an instruction of the vector unit");
  }
}

// Three passes over the candidates: their weights, the top-p cut, and the draw.
Timing sample_timing(const Architecture& arch) {
  return blocking({.work = 3 * arch.sampler.candidates, .pipeline = kTable + 3 * kMultiply});
}

// Query, key and value go out to the banks. One pass over the rows scores them, and the maximum comes in and goes out
// again. A second pass weighs the values, whose sums come in and are divided.
Timing attention_timing(const Architecture& arch, const AttentionShape& shape, double reach_mm) {
  const int head_tree = ceil_log2(shape.head_dim);
  const int bank_tree = ceil_log2(shape.banks);
  const int load = kBuffer + head_tree + kRound;
  const int score = kMacroRead + kMultiply + head_tree + kRound + bank_tree;
  const int weigh = kTable + kMultiply + 1 + bank_tree + kTable + kMultiply + kRound;
  return blocking({.work = 2 * beats(arch, shape.query_width) + 2 * beats(arch, shape.kv_width),
                   .per_kv_row = 2,
                   .pipeline = load + score + weigh,
                   .wires = 4 * wire_cycles(arch, reach_mm)});
}

}  // namespace hardwire
