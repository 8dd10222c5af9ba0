// The grid that a stage gets, and the parts that a die then needs.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "models/physical/needs.h"
#include "models/physical/network.h"

namespace hardwire {

// The grid that runs the stage's matrices soonest. Of equally quick grids the smallest wins, so a small model leaves
// lanes unbuilt.
TileGrid best_grid(const Architecture& arch, const StageResources& resources);

struct StagePlan {
  int index = 0;
  StageResources resources;
  TileGrid grid;
};

// The die that holds these stages, then its KV die if that is separate. Their parts have no places yet.
std::vector<Layout> list_parts(const Architecture& arch, const KvCache& kv, std::span<const StagePlan> stages,
                               const NetworkPlan& network);

// Gives each part the contents that its capacity takes, and the die its interface to any KV memory.
void build_parts(const Architecture& arch, const KvCache& kv, const std::map<int, TileGrid>& grids, Layout& layout);

}  // namespace hardwire
