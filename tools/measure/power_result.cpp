// The keys of a result under `power`, `cost` and `activity`.
#include "tools/measure/power_result.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/physical/cost.h"
#include "models/physical/heat.h"
#include "models/physical/package.h"
#include "models/physical/power.h"
#include "models/support/error.h"
#include "models/support/text.h"
#include "tools/measure/result.h"
#include "tools/measure/result_json.h"

namespace hardwire {
namespace {

Json when(bool known, Json value) { return known ? std::move(value) : Json(); }

// A bought module has a price, but no wafer, yield or masks.
bool is_fabricated(const Cost& cost) { return cost.die.per_wafer > 0; }

void say_cost(Result& result, const Design& design, const Cost& cost, const Packaging& packaging) {
  const auto& terms = design.arch.cost;
  result.say("Cost", fmt::format("${} a million output tokens, assuming this load for {:.3g}% of {} year{}",
                                 figure(cost.usd_per_million_tokens), 100 * terms.utilization, terms.lifetime_years,
                                 terms.lifetime_years == 1 ? "" : "s"));
  if (!is_fabricated(cost)) return result.say("", fmt::format("  ${} of modules", figure(cost.card_usd)));
  result.say("", fmt::format("  ${} of that is ${} M of masks and design, over {}",
                             figure(cost.one_off_usd_per_million_tokens), figure(cost.one_off_usd / 1e6),
                             counted(terms.volume, "card")));
  result.say(
      "", fmt::format(
              "  ${} a good die ({} a wafer, {:.0f}% yield), ${} a card, ${} of masks for another model on this base",
              figure(cost.die.usd), with_commas(cost.die.per_wafer), 100 * cost.die.yield, figure(cost.card_usd),
              figure(cost.respin_usd)));
  if (design.arch.die.count == 1) return;
  result.say("", fmt::format("  {} ({}), ${} with the losses in assembly ({:.0f}% yield), {}",
                             counted(packaging.packages, "package"), kPackageNames[static_cast<int>(packaging.kind)],
                             figure(packaging.usd), 100 * packaging.yield, counted(cost.mask_sets, "mask set")));
}

void say_heat(Result& result, const Architecture& arch, const Power& power) {
  result.say("Heat",
             fmt::format("{} in {}, {} {} °C allowed; boards for {} W, and {} A a package",
                         power.runs_away ? "runs away" : figure(power.junction_c) + " °C at the hottest point",
                         arch.cooling.kind == CoolingKind::kAir ? "air" : "liquid", power.overheats ? "PAST the" : "of",
                         arch.technology.max_junction_c, figure(power.boards.design_w), figure(power.boards.peak_a)));
}

std::optional<Misfit> misfit_in(const Json& result) {
  if (!result.contains("power") || result["power"]["misfit"].is_null()) return std::nullopt;
  const Json& misfit = result["power"]["misfit"];
  return Misfit{Misfit::Limit::kHeat, misfit["reason"].get<std::string>(), misfit["remedy"].get<std::string>()};
}

}  // namespace

std::optional<Misfit> overheating(const Result& result) {
  if (!result.json().contains("points")) return misfit_in(result.json());
  for (const Json& point : result.json()["points"]) {
    if (std::optional<Misfit> misfit = misfit_in(point)) return misfit;
  }
  return std::nullopt;
}

void check_cooled(const Result& result) {
  if (const std::optional<Misfit> misfit = overheating(result)) throw DoesNotFit(misfit->reason, misfit->remedy);
}

void Result::add_power_and_cost(const Design& design, const std::optional<Activity>& activity, double seconds,
                                double output_tokens, int cards) {
  const Architecture& arch = design.arch;
  const Activity none;
  const Activity& work = activity ? *activity : none;
  const Power power = power_of(design, work, seconds * cards);
  const Cost cost = cost_of(design, power, output_tokens / seconds / cards, cards);
  const double joules_per_token = power.card_w * seconds * cards / output_tokens;
  const bool known = activity.has_value(), priced = known && output_tokens > 0;
  const bool fabricated = is_fabricated(cost);
  const bool etched = !arch.is_gpu();  // A GPU's power is quoted, not computed from its supply and temperature.
  const Packaging packaging = packaging_of(design);
  const Misfit misfit = power.overheats ? heat_misfit(design, work, seconds * cards).value() : Misfit{};

  json()["activity"] =
      when(known, {{"waves", work.waves}, {"pcie_bytes", work.pcie_bytes}, {"link_bytes", work.link_bytes}});
  json()["power"] = {{"card_w", when(known, power.card_w)},
                     {"idle_w", power.idle_w},
                     {"joules_per_token", when(priced, joules_per_token)},
                     {"voltage_v", when(etched, voltage_v(arch))},
                     {"junction_c", when(known && etched && !power.runs_away, power.junction_c)},
                     {"least_cap_w", when(etched, power.least_cap_w)},
                     {"design_w", when(etched, power.boards.design_w)},
                     {"peak_current_a", when(etched, power.boards.peak_a)},
                     {"misfit", when(power.overheats, {{"reason", misfit.reason}, {"remedy", misfit.remedy}})},
                     {"by_block_w", when(known, object_of(power.by_component_w))}};
  json()["cost"] = {
      {"die_usd", cost.die.usd},
      {"dies_per_wafer", when(fabricated, cost.die.per_wafer)},
      {"yield", when(fabricated, cost.die.yield)},
      {"yield_without_spares", when(fabricated, murphy_yield(arch.technology, design.largest_die().area_mm2()))},
      {"package",
       {{"kind", kPackageNames[static_cast<int>(packaging.kind)]},
        {"count", packaging.packages},
        {"dies", packaging.dies_per_package},
        {"area_mm2", when(fabricated, packaging.area_mm2)},
        {"yield", when(fabricated, packaging.yield)},
        {"usd", when(fabricated, packaging.usd)}}},
      {"mask_sets", cost.mask_sets},
      {"card_usd", cost.card_usd},
      {"one_off_usd", cost.one_off_usd},
      {"respin_usd", cost.respin_usd},
      {"usd_per_million_tokens", when(priced, cost.usd_per_million_tokens)},
      {"one_off_usd_per_million_tokens", when(priced, cost.one_off_usd_per_million_tokens)},
      {"by_item_usd_per_million_tokens", when(priced, object_of(cost.by_item_usd))}};

  if (!priced) return;
  say("Power",
      fmt::format("{} W a card, {} W idle, {} mJ an output token{}", figure(power.card_w), figure(power.idle_w),
                  figure(joules_per_token * 1e3), etched ? fmt::format(", at {:.2f} V", voltage_v(arch)) : ""));
  say_shares(json()["power"]["by_block_w"], "W");
  if (etched) say_heat(*this, arch, power);
  say_cost(*this, design, cost, packaging);
}

}  // namespace hardwire
