#include "models/timing/group_timing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/timing/pipeline.h"
#include "models/timing/pipelining.h"

namespace hardwire {
namespace {

constexpr int kRouterLanes = 16;

// The registers that a value passes.
constexpr int kReader = 2;
constexpr int kSoftmaxKeys = 1, kSigmoidKeys = 5;
constexpr int kKeysAndTerms = 9;  // A softmax's terms take 8, and a sigmoid's 4.
constexpr int kMerits = 2;
constexpr int kWeights = 9;   // Mask and add (2), the reciprocal (4), multiply (2) and round. An adder tree adds to it.
constexpr int kCombiner = 4;  // Multiply (2), add and saturate.

int lora_cycles(const Architecture& arch, int width) {
  return static_cast<int>(ceil_div(int64_t{arch.lora.rank} * width, arch.lora.lanes));
}

}  // namespace

int router_lanes(int experts) { return std::min(kRouterLanes, 1 << ceil_log2(experts)); }

// The logits pass through the lanes into sorters, and a tournament gives the best, one a cycle. A second pass sums the
// terms that divide the weights. If groups are dropped, a pass to rank the groups comes first.
Timing route_timing(const Architecture& arch, int experts, int active, const Router& router) {
  const int lanes = router_lanes(experts), levels = ceil_log2(lanes);
  const auto pass = static_cast<int>(ceil_div(experts, lanes));
  int work = 2 * pass + active, depth = kReader + kKeysAndTerms + 1 + levels + (levels + 1) / 2 + kWeights;
  if (router.kept_groups < router.groups) {
    work += pass + experts / router.groups;
    depth += (router.sigmoid ? kSigmoidKeys : kSoftmaxKeys) + kMerits;
  }
  return pipeline::blocking({.work = work, .pipeline = deepened(arch, depth)});
}

// A row of one expert's output each cycle. The last row starts in the last cycle of the work, which hides a register.
Timing combine_timing(const Architecture& arch, int width) {
  return pipeline::blocking({.work = beats(arch, width), .pipeline = deepened(arch, kReader + kCombiner) - 1});
}

// Candidates from the other dies are merged one a cycle.
Timing port_timing(const Architecture& arch, const Buffer& vector, double reach_mm) {
  const int work = vector.kind == Buffer::Kind::kCandidates ? arch.sampler.candidates : beats(arch, vector.width);
  return {.work = work, .pipeline = pipeline::kIssue, .wires = 2 * wire_cycles(arch, reach_mm), .busy = work};
}

Timing for_each_expert(Timing timing) {
  timing.per_kv_row = std::exchange(timing.work, 0);
  timing.busy -= timing.per_kv_row;
  return timing;
}

// The unit borrows the tiles' pipeline, through which a token passes twice. An adder joins the two results.
Timing beside_lora(const Architecture& arch, Timing timing, int columns, int rows) {
  const int work = lora_cycles(arch, columns) + (rows > 0 ? timing.pipeline + lora_cycles(arch, rows) : 0);
  timing.busy = std::max(timing.busy, lora_cycles(arch, columns) + lora_cycles(arch, rows));
  timing.pipeline += std::max(work - std::max(timing.work, timing.busy), 0) + 1;
  timing.work = std::max(timing.work, timing.busy);
  return timing;
}

Timing before_lora(const Architecture& arch, Timing timing, int rows) {
  timing.work += lora_cycles(arch, rows);
  timing.busy += lora_cycles(arch, rows);
  return timing;
}

}  // namespace hardwire
