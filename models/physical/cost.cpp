#include "models/physical/cost.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>
#include <utility>

#include "models/physical/board.h"
#include "models/physical/die_area.h"
#include "models/physical/network.h"
#include "models/physical/package.h"
#include "models/physical/supply.h"

namespace hardwire {
namespace {

constexpr double kHoursPerYear = 365.25 * 24;

// The chances that 0, 1, ... `most` of `count` tiles have a defect, if each expects `defects`.
std::vector<double> chances_of_bad(int count, double defects, int most) {
  std::vector<double> chances(most + 1);
  chances[0] = std::exp(-defects * count);
  for (int bad = 1; bad <= std::min(most, count) && chances[bad - 1] > 0; ++bad)
    chances[bad] = chances[bad - 1] * std::expm1(defects) * (count - bad + 1) / bad;
  return chances;
}

// A die is good if its defects fall on no more tiles, spares included, than it has spares.
struct SparedDie {
  int tiles = 0, spares = 0;
  double tiles_mm2 = 0, spare_mm2 = 0, rest_mm2 = 0;

  double chance_good(double defects_per_mm2) const {
    const std::vector<double> bad_tiles = chances_of_bad(tiles, defects_per_mm2 * tiles_mm2 / tiles, spares);
    std::vector<double> bad_spares = chances_of_bad(spares, defects_per_mm2 * spare_mm2, spares);
    std::partial_sum(bad_spares.begin(), bad_spares.end(), bad_spares.begin());
    return std::exp(-defects_per_mm2 * rest_mm2) *
           std::inner_product(bad_tiles.begin(), bad_tiles.end(), bad_spares.rbegin(), 0.0);
  }

  // Murphy's model: the density of defects varies between dies as a triangle from none to twice the mean.
  double yield(const Technology& technology) const {
    constexpr int kSteps = 128;  // Of Simpson's rule on each side. Both ends weigh nothing.
    double sum = 0;
    for (int step = 1; step < 2 * kSteps; ++step) {
      const double times_mean = static_cast<double>(step) / kSteps;
      sum += (step % 2 == 1 ? 4 : 2) * (1 - std::abs(times_mean - 1)) *
             chance_good(times_mean * technology.defects_per_cm2 / 100);
    }
    return sum / (3 * kSteps);
  }
};

SparedDie with_spares(const Technology& technology, const Layout& layout, int spares) {
  SparedDie die{.spare_mm2 = spare_tile_mm2(technology, layout)};
  for (const Part& part : layout.parts) {
    if (part.kind != Part::Kind::kTile) continue;
    ++die.tiles;
    die.tiles_mm2 += part.contents.area_mm2();
  }
  die.spares = die.spare_mm2 > 0 ? spares : 0;
  die.rest_mm2 = layout.area_mm2() - die.tiles_mm2;
  return die;
}

// What one copy of the design costs to make.
struct ProductionCost {
  double dies_usd = 0, packages_usd = 0, boards_usd = 0, coolers_usd = 0, network_usd = 0, memory_usd = 0;
  double masks_usd = 0, design_usd = 0, respin_usd = 0;
  int mask_sets = 0;

  ProductionCost(const Design& design, const BoardRating& boards) {
    const Architecture& arch = design.arch;
    const Technology& technology = arch.technology;
    if (arch.is_gpu()) {
      dies_usd = arch.die.count * arch.hbm.module_usd;
      return;
    }
    std::set<std::pair<double, size_t>> floorplans;  // Two masks cannot change a die's outline or its parts.
    const double pattern_usd = technology.custom_masks * technology.custom_mask_usd;
    for (const Layout& layout : design.layouts) {
      const bool is_new = floorplans.emplace(layout.area_mm2(), layout.parts.size()).second;
      dies_usd += layout.dies * die_cost(technology, layout, arch.cost.spare_tiles).usd;
      respin_usd += layout.rom_patterns * pattern_usd;
      // A full set has the custom masks of one pattern in it.
      masks_usd += is_new ? technology.mask_set_usd + std::max(layout.rom_patterns - 1, 0) * pattern_usd
                          : layout.rom_patterns * pattern_usd;
    }
    mask_sets = static_cast<int>(floorplans.size());

    const Packaging packaging = packaging_of(design);
    packages_usd = packaging.usd;
    boards_usd = packaging.packages * arch.cost.board_usd + boards.supply_usd;
    coolers_usd = boards.coolers_usd;
    const NetworkPlan network = plan_network(arch);
    const int cables = network.switch_links + (packaging.kind == PackageKind::kBoard ? network.die_links : 0);
    network_usd = arch.link.gbytes_per_s * (cables * arch.cost.cable_usd_per_gbytes_per_s +
                                            network.switch_ports * arch.cost.switch_usd_per_gbytes_per_s);
    design_usd = technology.design_usd;
    memory_usd = kv_memory_usd(design);
    if (!design.draft) return;

    // The draft's die has masks and a package of its own, and shares the board and the design work.
    const ProductionCost draft(*design.draft, {});
    dies_usd += draft.dies_usd;
    packages_usd += draft.packages_usd;
    memory_usd += draft.memory_usd;
    masks_usd += draft.masks_usd;
    respin_usd += draft.respin_usd;
    mask_sets += draft.mask_sets;
  }
};

}  // namespace

// The wafer's area, less the dies that its edge cuts. The largest dies take a wafer each.
int dies_per_wafer(const Technology& technology, double area_mm2) {
  const double diameter = technology.wafer_diameter_mm - 2 * technology.wafer_edge_mm;
  const double site_mm2 = std::pow(std::sqrt(area_mm2) + technology.scribe_mm, 2);
  const double dies = std::numbers::pi * diameter * (diameter / 4 / site_mm2 - 1 / std::sqrt(2 * site_mm2));
  return static_cast<int>(std::clamp(dies, 1.0, 1e9));
}

double murphy_yield(const Technology& technology, double area_mm2) {
  const double defects = technology.defects_per_cm2 * area_mm2 / 100;
  return defects == 0 ? 1 : std::pow(std::expm1(-defects) / defects, 2);
}

DieCost die_cost(const Technology& technology, const Layout& layout, int spare_tiles) {
  const SparedDie spared = with_spares(technology, layout, spare_tiles);
  DieCost die{.area_mm2 = layout.area_mm2() + spared.spares * spared.spare_mm2};
  die.per_wafer = dies_per_wafer(technology, die.area_mm2);
  die.yield = spared.spares == 0 ? murphy_yield(technology, die.area_mm2) : spared.yield(technology);
  die.usd = technology.wafer_usd / die.per_wafer / die.yield;
  return die;
}

double kv_memory_usd(const Design& design) {
  const MemorySettings& memory = design.arch.off_die_memory();
  return memory_devices(design) * memory.device_gbytes * memory.usd_per_gbyte;
}

double area_limit_mm2(const Architecture& arch) {
  return arch.is_gpu() ? INFINITY : std::min(arch.die.max_area_mm2, arch.technology.reticle_mm2);
}

double respin_usd(const Design& design) { return ProductionCost(design, {}).respin_usd; }

double silicon_usd(const Design& design) {
  const ProductionCost production(design, {});
  return production.masks_usd +
         design.arch.cost.volume * (production.dies_usd + production.packages_usd + production.memory_usd);
}

Cost cost_of(const Design& design, const Power& power, double tokens_per_s, int cards) {
  const Architecture& arch = design.arch;
  const auto& terms = arch.cost;
  const ProductionCost production(design, power.boards);
  Cost cost{.die = arch.is_gpu() ? DieCost{.usd = arch.hbm.module_usd}
                                 : die_cost(arch.technology, design.largest_die(), terms.spare_tiles),
            .card_usd = production.dies_usd + production.packages_usd + production.boards_usd + production.coolers_usd +
                        production.network_usd + production.memory_usd,
            .mask_sets = production.mask_sets,
            .one_off_usd = production.masks_usd + production.design_usd,
            .respin_usd = production.respin_usd};

  const double all_hosts = cards * host_slots(design, power.boards) / terms.cards_per_host;
  const double hosts = cards == 1 ? all_hosts : std::ceil(all_hosts) / cards;
  const double hours = terms.lifetime_years * kHoursPerYear;
  const double watts = std::lerp(power.idle_w, power.card_w, terms.utilization) + hosts * terms.host_w;
  const double million_tokens = tokens_per_s * terms.utilization * hours * 3600 / 1e6;
  cost.by_item_usd = {{"dies", production.dies_usd},
                      {"packages", production.packages_usd},
                      {"boards", production.boards_usd},
                      {"coolers", production.coolers_usd},
                      {"network", production.network_usd},
                      {"kv_memory", production.memory_usd},
                      {"host", hosts * terms.host_usd + arch.kv.host_gbytes * terms.host_usd_per_gbyte},
                      {"electricity", watts / 1e3 * hours * terms.pue * terms.usd_per_kwh},
                      {"masks", production.masks_usd / terms.volume},
                      {"design", production.design_usd / terms.volume}};
  for (auto& [item, usd] : cost.by_item_usd) {
    usd /= million_tokens;
    cost.usd_per_million_tokens += usd;
  }
  cost.one_off_usd_per_million_tokens = cost.one_off_usd / terms.volume / million_tokens;
  return cost;
}

}  // namespace hardwire
