#include "models/physical/power.h"

#include <algorithm>
#include <cmath>

#include "models/physical/cooling.h"
#include "models/physical/gpu_power.h"
#include "models/physical/network.h"
#include "models/physical/package.h"
#include "models/physical/supply.h"
#include "models/timing/traffic.h"

namespace hardwire {
namespace {

using Components = std::vector<std::pair<std::string, double>>;
using LeakageFactors = std::vector<std::vector<double>>;

double total_w(const Components& components) {
  double watts = 0;
  for (const auto& [name, component_w] : components) watts += component_w;
  return watts;
}

// A GPU has an empty draw.
Components components_of(const Design& design, const Draw& draw, const LeakageFactors& factors, double gpus_w) {
  const Architecture& arch = design.arch;
  double leakage_w = 0, clock_w = 0, wake_w = 0, pcie_w = draw.pcie_w, links_w = draw.links_w,
         memory_w = draw.kv_memory_w + beside_dies_w(design, 0);
  for (size_t die = 0; die < draw.dies.size(); ++die) {
    const Layout& layout = design.layouts[die];
    for (size_t index = 0; index < draw.dies[die].size(); ++index) {
      const PartDraw& part = draw.dies[die][index];
      const bool is_host = index < layout.parts.size() && layout.parts[index].kind == Part::Kind::kHost;
      leakage_w += layout.dies * part.leakage_w * factors[die][index];
      clock_w += layout.dies * part.idle_clock_w;
      wake_w += layout.dies * part.wake_w;
      (index == layout.parts.size() ? memory_w : is_host ? pcie_w : links_w) += layout.dies * part.idle_phy_w;
    }
  }
  const auto watts = [&](auto... uses) { return (draw.second.pj[uses] + ...) / 1e12; };
  Components components = {
      {"weight_rom", watts(Energy::kWeightRom)},
      {"lanes", watts(Energy::kLanes)},
      {"embedding_rom", watts(Energy::kEmbeddingRom)},
      {"kv_sram", watts(Energy::kKvSram)},
      {"attention", watts(Energy::kAttention)},
      {"vector", watts(Energy::kVector)},
      {"sampler", watts(Energy::kSampler)},
      {"host_interface", pcie_w},
      {"links", links_w},
      {"kv_memory", memory_w},
      {"adapters", watts(Energy::kAdapters)},
      {"wiring", watts(Energy::kWiring)},
      {"clock", clock_w + watts(Energy::kTileClock, Energy::kBankClock, Energy::kVectorClock, Energy::kSamplerClock)},
      {"leakage", leakage_w},
      {"wakes", wake_w}};
  components.emplace_back("regulator", total_w(components) * (1 / arch.power.regulator_efficiency - 1));
  components.emplace_back("board", arch.is_gpu() ? 0 : package_count(design) * arch.power.board_w);
  components.emplace_back("switches", switch_w(arch));
  components.emplace_back("hbm_modules", gpus_w);
  return components;
}

struct SteadyState {
  Draw draw;
  Temperatures temperatures;

  SteadyState(const Design& design, const CooledDesign& cooled, const Activity& activity, double seconds)
      : draw(cooled.model().draw(activity, seconds, duties_of(design, activity, seconds))),
        temperatures(pipeline_count(design) == 1 ? cooled.temperatures(draw) : cooled.temperatures(activity, seconds)) {
  }
};

}  // namespace

Power power_of(const Design& design, const Activity& activity, double seconds) {
  const Architecture& arch = design.arch;
  Power power;
  if (arch.is_gpu()) {
    power = {.idle_w = gpu_modules_w(design, {}, 0),
             .by_component_w = components_of(design, {}, {}, gpu_modules_w(design, activity, seconds))};
  } else {
    const CooledDesign cooled(design);
    const SteadyState state(design, cooled, activity, seconds);
    const Temperatures& temperatures = state.temperatures;
    power = {.idle_w = cooled.idle_w(),
             .by_component_w = components_of(design, state.draw, temperatures.leakage_factors, 0),
             .working_w = state.draw.working_w() / arch.power.regulator_efficiency,
             .junction_c = temperatures.hottest_c,
             .overheats = overheats(arch, temperatures),
             .runs_away = temperatures.runs_away,
             .least_cap_w = cooled.most_w(0),
             .boards = board_rating(design, cooled)};
  }
  const Power draft = design.draft ? power_of(*design.draft, draft_activity(activity), seconds) : Power{};
  power.by_component_w.emplace_back("draft", draft.card_w);
  power.idle_w += draft.idle_w;
  power.working_w += draft.working_w;
  power.least_cap_w += draft.least_cap_w;
  power.junction_c = std::max(power.junction_c, draft.junction_c);
  power.overheats |= draft.overheats;
  power.runs_away |= draft.runs_away;
  power.card_w = total_w(power.by_component_w);
  return power;
}

std::vector<std::vector<double>> power_by_part_w(const Design& design, const Activity& activity, double seconds) {
  std::vector<std::vector<double>> watts(design.layouts.size());
  if (design.arch.is_gpu()) {
    const double module_w = gpu_modules_w(design, activity, seconds) / design.arch.die.count;
    for (size_t die = 0; die < watts.size(); ++die) {
      const Layout& layout = design.layouts[die];
      for (const Part& part : layout.parts)
        watts[die].push_back(module_w * part.contents.area_mm2() / layout.area_mm2());
    }
    return watts;
  }
  const SteadyState state(design, CooledDesign(design), activity, seconds);
  for (size_t die = 0; die < watts.size(); ++die) {
    for (size_t index = 0; index < design.layouts[die].parts.size(); ++index) {
      const PartDraw& part = state.draw.dies[die][index];
      watts[die].push_back(part.heat().at(state.temperatures.leakage_factors[die][index]) - part.wiring_w);
    }
  }
  return watts;
}

double server_w(const Design& design, double card_w, int cards) {
  const double hosts = std::ceil(cards * host_slots(design, board_rating(design)) / design.arch.cost.cards_per_host);
  return cards * card_w + hosts * design.arch.cost.host_w;
}

}  // namespace hardwire
