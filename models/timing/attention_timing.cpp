// The timing of rtl/units/attention.
#include <algorithm>

#include "models/timing/pipeline.h"
#include "models/timing/pipelining.h"

namespace hardwire {
namespace {

constexpr int kScoreCycles = 5;      // Read a key (2), multiply, round and clamp. A head's adder tree adds to it.
constexpr int kLookaheadCycles = 2;  // The second pass reads a score before it needs the maxima.
constexpr int kWeightCycles = 6;     // Look up the page (2), read a score, raise two to it (2) and shift.
constexpr int kDivideCycles = 8;     // The reciprocal (4), multiply (2), round and saturate.
constexpr int kSinkCycles = 2;       // Align the denominator with the sink's term, and add.

}  // namespace

// Key, value and query go out to the banks. One pass over the rows scores them, and the maxima come in and go out
// again. A second pass weighs the values, whose sums come in and are divided.
Timing attention_timing(const Architecture& arch, const AttentionShape& shape, double reach_mm) {
  const int wire = wire_cycles(arch, reach_mm);
  const int bank_tree = ceil_log2(shape.banks);
  const int score = kScoreCycles + ceil_log2(shape.head_dim) + (shape.is_capped ? pipeline::kSoftCap : 0);
  const int divide = kDivideCycles + (shape.has_sinks ? kSinkCycles : 0);
  // Two levels of adders a cycle, and then a cycle to round, subtract the offsets and saturate.
  const int rotate = shape.rotates ? (hadamard_levels(shape.head_dim) + 1) / 2 + 1 : 0;
  const int maxima = bank_tree - std::min(kLookaheadCycles, bank_tree + 2 * wire);
  Timing timing = pipeline::blocking(
      {.work = 2 * beats(arch, shape.query_width) + shape.vectors_cached() * beats(arch, shape.kv_width),
       .per_kv_row = 2 * static_cast<int>(ceil_div(shape.query_width, shape.multipliers(arch))),
       .pipeline = deepened(arch, rotate + score + maxima + kWeightCycles + bank_tree + divide),
       .wires = 4 * wire});
  timing.busy -= deepened(arch, rotate);  // The next key is rotated while the last results leave.
  return timing;
}

// The delta rule decays the state, reads it by the key, adds to it and reads it by the query, in two passes.
StateWork state_work(Opcode opcode) {
  if (opcode == Opcode::kGatedDelta) return {.multiplies = 4, .accesses = 3};
  return {.multiplies = opcode == Opcode::kStateSpace ? 3 : 1, .accesses = 2};
}

// These ops have no RTL, and borrow attention's banks and pipeline. A bank's multipliers take kv.bits of a value a
// cycle.
Timing recurrence_timing(const Architecture& arch, Opcode opcode, const AttentionShape& shape, int other_inputs,
                         double reach_mm) {
  Timing timing = attention_timing(arch, shape, reach_mm);
  const int rows = shape.state_rows + (opcode == Opcode::kConvolve ? 1 : 0);  // The newest input has a tap too.
  const int64_t row_cycles = ceil_div(shape.query_width, shape.multipliers(arch)) *
                             ceil_div(shape.state_bits, arch.kv.bits) * state_work(opcode).multiplies;
  const auto more = static_cast<int>(
      std::min<int64_t>(beats(arch, other_inputs) + ceil_div(rows, shape.banks) * row_cycles, pipeline::kMaxCycles));
  timing.work += more;
  timing.busy += more;
  timing.per_kv_row = 0;
  return timing;
}

}  // namespace hardwire
