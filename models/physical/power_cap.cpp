#include "models/physical/power_cap.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/physical/cooling.h"
#include "models/physical/energy.h"
#include "models/physical/supply.h"
#include "models/support/error.h"
#include "models/timing/kv_stream.h"

namespace hardwire {
namespace {

double headroom_under_cap_w(const Design& design) {
  // With less headroom, a long run would pass the end of simulated time.
  constexpr double kLeastHeadroom = 1e-4;
  constexpr int kHalvings = 16;
  const CooledDesign cooled(design);
  const double cap_w = design.arch.power.cap_w, idle_w = cooled.most_w(0);
  if (cap_w < idle_w * (1 + kLeastHeadroom)) {
    throw DoesNotFit(
        fmt::format("power.cap_w is {}, {} the {:.4g} W that the card takes while idle but awake", cap_w,
                    cap_w < idle_w ? "below" : "too near", idle_w),
        fmt::format("a power.cap_w of {} or more, or a lower clock_mhz or cooling.target_c", std::ceil(idle_w * 1.01)));
  }
  double allowed_w = 0, step_w = cap_w - idle_w;
  for (int halving = 0; halving < kHalvings; ++halving) {
    step_w /= 2;
    if (cooled.most_w(allowed_w + step_w) <= cap_w) allowed_w += step_w;
  }
  return std::max(allowed_w, step_w);
}

}  // namespace

PowerCap::PowerCap(const Design& design) {
  const Architecture& arch = design.arch;
  if (arch.power.cap_w == 0) return;
  if (arch.is_gpu()) {
    const double modules_w = arch.die.count * arch.hbm.module_w;
    if (arch.power.cap_w >= modules_w) return;
    throw DoesNotFit(fmt::format("power.cap_w is {}, below the {:.4g} W of the modules, and a GPU is not throttled",
                                 arch.power.cap_w, modules_w),
                     fmt::format("a power.cap_w of {} or more, or a lower hbm.module_w", std::ceil(modules_w)));
  }
  headroom_w_ = headroom_under_cap_w(design);
  const double cycles_per_pj = arch.clock_mhz / 1e6 / arch.power.regulator_efficiency / headroom_w_;
  per_pcie_byte_ = pcie_pj_per_byte(arch) * cycles_per_pj;
  per_link_byte_ = link_pj_per_byte(arch) * cycles_per_pj;
  per_memory_byte_ = kv_memory_pj_per_byte(arch) * cycles_per_pj;
  const std::vector<InstructionEnergy> energies = instruction_energies(design);
  for (size_t i = 0; i < energies.size(); ++i) {
    const Instruction& instruction = design.program.instructions[i];
    (instruction.only_to_sample ? per_sample_ : per_token_) += energies[i].per_token.total_pj() * cycles_per_pj;
    per_position_[span_of(instruction)] += energies[i].per_kv_position.total_pj() * cycles_per_pj;
  }
}

double PowerCap::token_cycles(int first, int count, int sampling) const {
  double cycles = count * per_token_ + sampling * per_sample_;
  for (const auto& [span, each] : per_position_) cycles += each * span.pairs(first, count);
  return cycles;
}

double slowest_token_under_cap_s(const Design& design) {
  const int longest = design.arch.longest_context();
  const PowerCap cap(design);
  const KvStream stream(design);
  double bytes = 0;
  for (const Instruction& instruction : design.program.instructions)
    bytes += stream.serves(instruction) ? stream.bytes(instruction, {longest + 1.0}) : 0;
  return (cap.token_cycles(longest - 1, 1, 1) + cap.byte_cycles(0, 0, bytes)) / (design.arch.clock_mhz * 1e6);
}

}  // namespace hardwire
