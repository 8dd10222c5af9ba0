// The timing of the attention unit.
#include "models/silicon/pipeline.h"

namespace hardwire {
using namespace pipeline;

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
