// The parameters and the ROM file of rtl/units/vector/vector_router.sv.
#include <fmt/core.h>

#include "models/numerics/fixed_point.h"
#include "models/numerics/rom.h"
#include "models/timing/group_timing.h"
#include "rtl/export/command.h"
#include "rtl/export/hex_file.h"
#include "rtl/export/units.h"

namespace hardwire {

RtlParameters expert_parameters(const Design& design, int stage) {
  for (const Instruction& step : design.instructions_of(stage)) {
    if (step.experts > 0) return {{"Experts", step.experts}, {"ActiveExperts", step.active_experts}};
  }
  return {{"Experts", 0}, {"ActiveExperts", 1}};
}

RtlParameters router_parameters(const Design& design, int stage) {
  const Instruction* route = first_with(design, stage, Opcode::kRoute);
  const Router router = route != nullptr ? route->router : Router{};
  return {{"Sigmoid", router.sigmoid},
          {"Normalize", router.normalize},
          {"Groups", router.groups},
          {"KeptGroups", router.kept_groups},
          {"RouterBiases", std::ssize(constants_of_ops(design, stage, {Opcode::kRoute}))}};
}

void write_router_rom(const Design& design, const Rom& rom, int stage, const RomSink& sink) {
  const std::vector<int> gains = constants_of_ops(design, stage, {Opcode::kRoute});
  if (gains.empty()) return;
  HexFile file(sink, fmt::format("stage{}_router_biases", stage));
  for (const int gain : gains) {
    const std::vector<Factor>& factors = rom.gain(gain).factors;
    const auto experts = static_cast<int>(factors.size());
    const int lanes = router_lanes(experts);
    for (int expert = 0; expert < round_up(experts, lanes); ++expert) {
      const Factor bias = expert < experts ? factors[expert] : Factor{};
      file.add(round_shift(int64_t{bias.multiplier} << kWideFractionBits, bias.shift),
               kMultiplierBits + kWideFractionBits);
      if ((expert + 1) % lanes == 0) file.end_word();
    }
  }
  file.finish();
}

}  // namespace hardwire
