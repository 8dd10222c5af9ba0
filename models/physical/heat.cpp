#include "models/physical/heat.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "models/physical/cooling.h"
#include "models/physical/package.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

// `hottest_c` is infinite for a runaway.
std::string reason_for(const Design& design, const char* when, double hottest_c) {
  const Architecture& arch = design.arch;
  const std::string outcome = std::isinf(hottest_c) ? "its leakage and temperature run away"
                                                    : fmt::format("a die reaches {:.1f} °C", hottest_c);
  return fmt::format("{} cannot be cooled by {} {}: {}, and technology.max_junction_c is {}", design.model.name,
                     arch.cooling.kind == CoolingKind::kAir ? "air" : "liquid", when, outcome,
                     arch.technology.max_junction_c);
}

// The changes of cooling after which `is_cool` holds of the design.
template <typename IsCool>
std::vector<std::string> better_cooling(const Design& design, const IsCool& is_cool) {
  constexpr double kColdTargetC = 40;  // Which buys the largest cooler.
  Design changed = design;
  changed.arch.cooling.target_c = kColdTargetC;
  if (is_cool(changed)) return {"a lower cooling.target_c, for a larger cooler"};
  changed.arch.cooling = design.arch.cooling;
  changed.arch.cooling.kind = CoolingKind::kLiquid;
  if (is_cool(changed)) return {"--set cooling.kind=liquid"};
  return {};
}

Misfit heat_limit(const Design& design, std::string reason, std::vector<std::string> remedies) {
  if (dies_per_package(design) > 1) remedies.push_back(package_for_each_die(design.arch));
  if (design.arch.power.temperature_c > design.arch.cooling.inlet_c)
    remedies.emplace_back("a lower power.temperature_c");
  remedies.emplace_back("a lower clock_mhz, or fewer fabric.lanes");
  return {Misfit::Limit::kHeat, std::move(reason), join(remedies, "; or ")};
}

// A cap that slows this work until the design is cool, if there is one.
std::optional<double> cooling_cap_w(const Design& design, const CooledDesign& cooled, const Activity& activity,
                                    double seconds) {
  constexpr int kHalvings = 7;
  Activity slowed = activity;
  slowed.wakes = 0;  // A throttled card may never get to sleep.
  double speed = 0, step = 1;
  for (int halving = 0; halving < kHalvings; ++halving) {
    step /= 2;
    if (!overheats(design.arch, cooled.temperatures(slowed, seconds / (speed + step)))) speed += step;
  }
  const double working_w = cooled.model().draw(activity, seconds, always_awake(design)).working_w();
  const double cap_w = std::floor(cooled.most_w(speed * working_w / design.arch.power.regulator_efficiency));
  return cap_w > 1.01 * cooled.most_w(0) ? std::optional(cap_w) : std::nullopt;
}

double hottest_idle_c(const Design& design) {
  const CooledDesign cooled(design);
  double hottest_c = 0;
  for (const double celsius :
       cooled.mean_celsius(cooled.model().awake_draw({}), std::numeric_limits<double>::infinity()))
    hottest_c = std::max(hottest_c, celsius);
  return hottest_c;
}

}  // namespace

std::vector<HeatMap> heat_maps(const Design& design, const Activity& activity, double seconds) {
  if (design.arch.is_gpu()) return {};
  return CooledDesign(design).temperatures(activity, seconds, /*refinement=*/2).maps;
}

std::optional<Misfit> heat_misfit(const Design& design, const Activity& activity, double seconds) {
  if (design.arch.is_gpu()) return std::nullopt;
  const CooledDesign cooled(design);
  const Temperatures temperatures = cooled.temperatures(activity, seconds);
  if (!overheats(design.arch, temperatures))
    return design.draft ? heat_misfit(*design.draft, draft_activity(activity), seconds) : std::nullopt;
  std::vector<std::string> remedies = better_cooling(design, [&](const Design& changed) {
    return !overheats(changed.arch, CooledDesign(changed).temperatures(activity, seconds));
  });
  if (const std::optional<double> cap_w = cooling_cap_w(design, cooled, activity, seconds))
    remedies.push_back(fmt::format("--set power.cap_w={:.0f}", *cap_w));
  const double hottest_c = temperatures.runs_away ? std::numeric_limits<double>::infinity() : temperatures.hottest_c;
  return heat_limit(design, reason_for(design, "under this load", hottest_c), std::move(remedies));
}

std::optional<Misfit> idle_heat_misfit(const Design& design) {
  if (design.arch.is_gpu()) return std::nullopt;
  const double limit_c = design.arch.technology.max_junction_c, hottest_c = hottest_idle_c(design);
  if (hottest_c <= limit_c) return std::nullopt;
  return heat_limit(design, reason_for(design, "even with no work", hottest_c),
                    better_cooling(design, [&](const Design& changed) { return hottest_idle_c(changed) <= limit_c; }));
}

}  // namespace hardwire
