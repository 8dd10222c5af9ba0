// The load that a text put on each expert, as `eval --save-routing` writes it and `sim --routing` reads it.
// docs/dies.md gives the format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "models/image/design.h"
#include "models/support/output.h"
#include "tools/measure/result.h"

namespace hardwire {

struct MeasuredRouting {
  std::string model;
  int64_t tokens = 0;
  int active = 0;  // The experts that a token uses in each layer.
  // For each layer, how many of the tokens used each expert. A dense layer's list is empty.
  std::vector<std::vector<int64_t>> counts;
};

// The experts that a token uses in each layer that has any. 0 for a dense model.
int active_experts(const Design& design);

OutputKind routing_output();
std::string to_text(const MeasuredRouting& routing);
// Refuses a file that is damaged, or whose counts no router could give.
MeasuredRouting read_routing(const std::filesystem::path& file);

// Fills design.expert_shares. Refuses routing of another shape, and a design that would not follow it.
void apply_routing(const MeasuredRouting& routing, const std::string& file, Design& design);

// The keys under `routing`, for a mixture of experts: where a timed run took its experts from.
void add_routing_source(Result& result, const Design& design, bool has_values);
// The keys under `routing` that say how even the load is.
void add_routing_summary(Result& result, const MeasuredRouting& routing);

}  // namespace hardwire
