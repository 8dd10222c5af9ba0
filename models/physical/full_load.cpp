#include "models/physical/full_load.h"

#include <algorithm>
#include <array>
#include <utility>

#include "models/timing/instruction_cost.h"
#include "models/timing/traffic.h"

namespace hardwire {

double least_cycles(const Design& design, const Instruction& instruction, const Activity::Counts& counts) {
  const double experts = static_cast<double>(instruction.active_experts) / design.arch.die.group;
  return instruction_cost<double>(instruction,
                                  {.tokens = counts.tokens,
                                   .kv_rows = std::max(counts.kv_positions / design.kv.banks, counts.tokens),
                                   .experts = experts})
      .occupancy;
}

double least_cycles(const Design& design, const Stage& stage, const Activity& activity) {
  std::array<double, kUnitCount> cycles{};
  for (int i = stage.first_instruction; i < stage.end_instruction; ++i) {
    const Instruction& instruction = design.program.instructions[i];
    cycles[static_cast<int>(instruction.unit)] += least_cycles(design, instruction, activity.instructions[i]);
  }
  return std::ranges::max(cycles);
}

Activity one_token(const Design& design, int positions, bool samples) {
  Activity activity;
  activity.instructions.reserve(design.program.instructions.size());
  for (const Instruction& instruction : design.program.instructions) {
    const double tokens = samples || !instruction.only_to_sample ? 1 : 0;
    const int visible = instruction.positions_read(positions - 1);
    activity.instructions.push_back({tokens, instruction.unit == Unit::kAttention ? tokens * visible : 0});
  }
  return activity;
}

std::vector<Activity> full_loads(const Design& design) {
  const Architecture& arch = design.arch;
  double ports = 0;
  for (const Layout& layout : design.layouts) {
    for (const Part& part : layout.parts) ports += part.kind == Part::Kind::kLinks ? layout.dies * part.column : 0;
  }
  std::vector<Activity> loads;
  for (const int positions : {1, arch.longest_context()}) {
    for (const bool samples : {false, true}) {
      Activity second = one_token(design, positions, samples);
      double cycles = 1;
      for (const Stage& stage : design.stages) cycles = std::max(cycles, least_cycles(design, stage, second));
      second *= pipeline_count(design) * arch.clock_mhz * 1e6 / cycles;
      second.link_bytes = ports * arch.link.gbytes_per_s * 1e9;
      if (arch.has_kv_memory() && positions > 1)
        second.kv_memory_bytes = arch.die.count * kv_memory_gbytes_per_s(arch) * 1e9;
      loads.push_back(std::move(second));
    }
  }
  return loads;
}

}  // namespace hardwire
