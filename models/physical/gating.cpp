#include "models/physical/gating.h"

#include <algorithm>
#include <cmath>

#include "models/physical/full_load.h"
#include "models/physical/idle.h"
#include "models/physical/power.h"
#include "models/timing/instruction_cost.h"
#include "models/timing/traffic.h"
#include "models/timing/transfers.h"

namespace hardwire {
namespace {

// Every token is counted as if it ran alone, with all its experts on one die. Tokens that share a wave overlap, so a
// stage is never credited with sleep that it did not get.
double most_busy_cycles(const Design& design, const Transfers& transfers, int index, const Activity& activity) {
  const Stage& stage = design.stages[index];
  const Stage& sender = design.stages[index - 1];
  const KvStream stream(design);
  double cycles = 0, tokens = 0;
  for (int i = stage.first_instruction; i < stage.end_instruction; ++i) {
    const Instruction& instruction = design.program.instructions[i];
    const Activity::Counts& counts = activity.instructions.at(i);
    const double experts = std::max(instruction.active_experts, 1);
    const Streamed unshared{counts.kv_positions + counts.tokens, counts.tokens};
    cycles += instruction_cost<double>(
                  instruction, {.tokens = counts.tokens,
                                .kv_rows = counts.kv_positions / design.kv.banks + counts.tokens,
                                .experts = experts,
                                .stream = stream.serves(instruction) ? stream.cycles(instruction, unshared) : 0})
                  .latency;
    if (crosses_links(instruction.opcode)) cycles += counts.tokens * transfers.cross(stage, instruction, 1).cycles;
    tokens = std::max(tokens, counts.tokens);
  }
  // A send holds both its stages.
  for (const Stage* from : {&sender, &stage})
    cycles += tokens * (static_cast<double>(from->send_cycles(1)) + transfers.send(*from, 1).cycles);
  return cycles;
}

// The sleep that saves what a wake costs, where it saves least: in SRAM, on a die as cold as the coolant.
double break_even_s(const Architecture& arch) {
  const double kept = std::max(arch.technology.retention_leakage_share, arch.technology.gated_leakage_share);
  return wake_j_per_mm2(arch) /
         ((1 - kept) * IdleRates(arch).leakage_w_per_mm2 * leakage_factor(arch, arch.cooling.inlet_c));
}

}  // namespace

double card_wake_ns(const Architecture& arch) {
  return is_gated(arch) ? std::max(arch.technology.wake_ns, arch.technology.phy_wake_ns) : 0;
}

double wake_j_per_mm2(const Architecture& arch) {
  return arch.technology.rail_nf_per_mm2 * 1e-9 * std::pow(voltage_v(arch), 2);
}

Duties always_awake(const Design& design) { return {.stages = std::vector<Duty>(design.stages.size())}; }

Duties duties_of(const Design& design, const Activity& activity, double seconds) {
  const Architecture& arch = design.arch;
  if (!is_gated(arch)) return always_awake(design);
  Duty card{.awake = 0};
  if (seconds > 0) {
    card = {activity.wakes > 0 ? std::min(activity.awake_s / seconds, 1.0) : 1,
            std::max(activity.wakes, 1.0) / seconds};
  }
  Duties duties{card, std::vector(design.stages.size(), card)};
  if (design.stages.size() < 2 || seconds <= 0 || activity.waves <= 0 || activity.instructions.empty()) return duties;

  const Transfers transfers(design);
  const Activity quickest = one_token(design, 1, /*samples=*/false);
  const double cycle_s = 1e-6 / arch.clock_mhz, wake_s = arch.technology.wake_ns / 1e9;
  const double shortest_sleep_s = break_even_s(arch);
  const double waves = activity.waves / pipeline_count(design);
  // The dispatcher starts a stage's wake, so the stage is ready in time only if a wave takes that long to reach it.
  double notice_s = 0;
  for (int index = 1; index < std::ssize(design.stages); ++index) {
    notice_s += cycle_s * least_cycles(design, design.stages[index - 1], quickest);
    if (notice_s < wake_s) continue;
    const double busy_s = cycle_s * most_busy_cycles(design, transfers, index, activity) / pipeline_count(design);
    const double asleep_s = card.awake * seconds - busy_s - waves * wake_s;
    if (asleep_s > waves * shortest_sleep_s) duties.stages[index] = {card.awake - asleep_s / seconds, waves / seconds};
  }
  return duties;
}

}  // namespace hardwire
