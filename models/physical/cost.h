// What a design costs to make and to run. docs/cost.md gives the method.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "models/image/design.h"
#include "models/physical/power.h"

namespace hardwire {

int dies_per_wafer(const Technology& technology, double area_mm2);
double murphy_yield(const Technology& technology, double area_mm2);

struct DieCost {
  double area_mm2 = 0;  // With the spare tiles.
  int per_wafer = 0;
  double yield = 0;
  double usd = 0;  // The price of a good die.
};
DieCost die_cost(const Technology& technology, const Layout& layout, int spare_tiles);

// The devices beside all the dies, which are bought whole.
double kv_memory_usd(const Design& design);

// The most that a die may cover, with its spare tiles: the lower of die.max_area_mm2 and the reticle. A GPU is bought,
// and has no limit.
double area_limit_mm2(const Architecture& arch);

struct Cost {
  DieCost die;             // The largest. With weights in HBM, only its `usd` is set: a module's price.
  double card_usd = 0;     // One whole design: dies, KV memory, packages, boards, coolers, cables and switches.
  int mask_sets = 0;       // One for each distinct floorplan.
  double one_off_usd = 0;  // Masks and design, for the whole volume.
  double respin_usd = 0;   // The masks for another model that fits the same base.
  double usd_per_million_tokens = 0;
  double one_off_usd_per_million_tokens = 0;                // The part of the price that pays for masks and design.
  std::vector<std::pair<std::string, double>> by_item_usd;  // Sums to usd_per_million_tokens.
};

// The programmable masks, which are all that another model on the same base needs.
double respin_usd(const Design& design);

// The masks, and the packaged dies of cost.volume cards.
double silicon_usd(const Design& design);

// Of a card that makes `tokens_per_s` output tokens at this power, for cost.utilization of its life. A lone card pays
// for its share of a full host, and several `cards` for the whole hosts that hold them.
Cost cost_of(const Design& design, const Power& power, double tokens_per_s, int cards = 1);

}  // namespace hardwire
