#include "models/physical/cooling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "models/physical/full_load.h"
#include "models/physical/network.h"
#include "models/physical/package.h"
#include "models/physical/supply.h"
#include "models/timing/traffic.h"

namespace hardwire {
namespace {

std::vector<Heat> totals_of(const std::vector<DieHeat>& dies) {
  std::vector<Heat> totals(dies.size());
  std::ranges::transform(dies, totals.begin(), &DieHeat::total);
  return totals;
}

// With die.separate_prefill, one layout stands for a die of each pipeline. This is the busier one's work over the mean.
double busier_pipeline_ratio(const Design& design, const Activity& activity) {
  if (pipeline_count(design) == 1 || activity.instructions.empty() || activity.instructions.front().tokens <= 0)
    return 1;
  const double decoded = activity.instructions.back().tokens / activity.instructions.front().tokens;
  return 2 * std::max(decoded, 1 - decoded);
}

}  // namespace

double least_cooler_c_per_w(const Architecture& arch) {
  return arch.cooling.kind == CoolingKind::kAir ? arch.cooling.air_c_per_w : arch.cooling.liquid_c_per_w;
}

CooledDesign::CooledDesign(const Design& design)
    : design_(design),
      model_(design),
      awake_totals_(totals_of(model_.heat(model_.awake_draw({})))),
      outside_w_(package_count(design) * design.arch.power.board_w + switch_w(design.arch) +
                 beside_dies_w(design, 0) / design.arch.power.regulator_efficiency) {
  for (const Activity& second : full_loads(design)) {
    const Draw draw = model_.awake_draw(second);
    FullLoad load{draw.working_w(), model_.heat(draw), {}};
    load.totals = totals_of(load.dies);
    full_loads_.push_back(std::move(load));
  }
  const bool shared = dies_per_package(design) > 1;
  for (int index = 0; index < std::ssize(design.layouts); ++index) {
    const int dies = design.layouts[index].dies;
    if (!shared || index == 0) coolers_.push_back({.count = shared ? 1 : dies});
    coolers_.back().dies.emplace_back(index, shared ? dies : 1);
  }
  for (Cooler& cooler : coolers_) cooler.c_per_w = sized_c_per_w(cooler);
}

// The smallest cooler that holds every full load at the target, and keeps well clear of runaway there.
double CooledDesign::sized_c_per_w(const Cooler& cooler) const {
  constexpr double kMostFeedback = 0.5;  // The degrees that one more degree may add through leakage.
  const Architecture& arch = design_.arch;
  const double target_c = std::min(arch.cooling.target_c, arch.technology.max_junction_c);
  const double factor = leakage_factor(arch, target_c);
  double c_per_w = std::numeric_limits<double>::max();
  for (const FullLoad& load : full_loads_) {
    double watts = 0, leakage_w = 0, rise_c = 0;
    for (const auto& [die, count] : cooler.dies) {
      watts += count * load.totals[die].at(factor);
      leakage_w += count * load.totals[die].leakage_w * factor;
      rise_c = std::max(rise_c, hot_spot(arch, load.dies[die], factor).rise_c);
    }
    const double leakage_w_per_c = leakage_w * std::numbers::ln2 / arch.technology.leakage_doubling_c;
    c_per_w = std::min({c_per_w, (target_c - arch.cooling.inlet_c - rise_c) / watts, kMostFeedback / leakage_w_per_c});
  }
  return std::max(c_per_w, least_cooler_c_per_w(arch));
}

Temperatures CooledDesign::temperatures(const Activity& activity, double seconds, int refinement) const {
  Activity busier = activity;
  busier *= busier_pipeline_ratio(design_, activity);
  busier.awake_s = activity.awake_s;
  busier.wakes = activity.wakes;
  return temperatures(model_.draw(busier, seconds, duties_of(design_, busier, seconds)), refinement);
}

Temperatures CooledDesign::temperatures(const Draw& draw, int refinement) const {
  return solve_temperatures(design_.arch, model_.heat(draw), coolers_, refinement);
}

std::vector<double> CooledDesign::mean_celsius(const Draw& draw, double ceiling_c) const {
  const std::vector<DieHeat> dies = model_.heat(draw);
  return mean_temperatures(design_.arch, dies, totals_of(dies), coolers_, ceiling_c);
}

double CooledDesign::connector_w(std::span<const Heat> totals, std::span<const double> celsius) const {
  const Architecture& arch = design_.arch;
  double dies_w = 0;
  for (size_t die = 0; die < totals.size(); ++die) {
    dies_w += design_.layouts[die].dies *
              totals[die].at(leakage_factor(arch, std::min(celsius[die], arch.technology.max_junction_c)));
  }
  return dies_w / arch.power.regulator_efficiency + outside_w_;
}

double CooledDesign::idle_w() const {
  const Draw idle = model_.draw({}, 0, duties_of(design_, {}, 0));
  return connector_w(totals_of(model_.heat(idle)), mean_celsius(idle, design_.arch.technology.max_junction_c));
}

double CooledDesign::full_load_w() const {
  const std::vector<double> limit_c(design_.layouts.size(), design_.arch.technology.max_junction_c);
  double watts = 0;
  for (const FullLoad& load : full_loads_) watts = std::max(watts, connector_w(load.totals, limit_c));
  const double traffic_w = beside_dies_w(design_, full_stream_w(design_)) - beside_dies_w(design_, 0);
  return watts + traffic_w / design_.arch.power.regulator_efficiency;
}

// Leakage is convex in the heat, so no mixture of the full loads leaks more than the worst of them.
double CooledDesign::most_w(double working_w) const {
  constexpr double kGuardC = 2;  // An uneven die leaks a little more than an even one of the same mean.
  const Architecture& arch = design_.arch;
  double idle_w = 0;
  std::vector<Heat> totals = awake_totals_;
  for (const FullLoad& load : full_loads_) {
    // One pipeline may do all the work.
    const double share = pipeline_count(design_) * working_w * arch.power.regulator_efficiency / load.working_w;
    for (size_t die = 0; die < totals.size(); ++die)
      totals[die].fixed_w =
          std::lerp(awake_totals_[die].fixed_w, load.totals[die].fixed_w, load.working_w > 0 ? share : 0);
    std::vector<double> celsius =
        mean_temperatures(arch, load.dies, totals, coolers_, arch.technology.max_junction_c, kGuardC);
    for (double& die_c : celsius) die_c += kGuardC;
    idle_w = std::max(idle_w, connector_w(awake_totals_, celsius));
  }
  return idle_w + working_w;
}

}  // namespace hardwire
