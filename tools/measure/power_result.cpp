// The keys of a result under `power`, `cost` and `activity`.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/physical/cost.h"
#include "models/physical/power.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "tools/measure/result.h"
#include "tools/measure/result_json.h"

namespace hardwire {
namespace {

Json when(bool known, Json value) { return known ? std::move(value) : Json(); }

// A bought module has a price, but no wafer, yield or masks.
bool is_fabricated(const Cost& cost) { return cost.die.per_wafer > 0; }

void say_cost(Result& result, const Design& design, const Cost& cost) {
  const auto& terms = design.arch.cost;
  result.say("Cost", fmt::format("${} a million output tokens, assuming this load for {:.3g}% of {} year{}",
                                 figure(cost.usd_per_million_tokens), 100 * terms.utilization, terms.lifetime_years,
                                 terms.lifetime_years == 1 ? "" : "s"));
  if (!is_fabricated(cost)) return result.say("", fmt::format("  ${} of modules", figure(cost.card_usd)));
  result.say("", fmt::format("  ${} of that is ${} M of masks and design, over {}",
                             figure(cost.one_off_usd_per_million_tokens), figure(cost.one_off_usd / 1e6),
                             counted(terms.volume, "card")));
  result.say("", fmt::format("  ${} a good die ({} a wafer, {:.0f}% yield), ${} a card, ${} of masks for a new model",
                             figure(cost.die.usd), with_commas(cost.die.per_wafer), 100 * cost.die.yield,
                             figure(cost.card_usd), figure(cost.respin_usd)));
}

}  // namespace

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
  const bool has_voltage = !arch.is_gpu();  // A GPU's power is quoted, not computed from its supply.

  json()["activity"] =
      when(known, {{"waves", work.waves}, {"pcie_bytes", work.pcie_bytes}, {"link_bytes", work.link_bytes}});
  json()["power"] = {{"card_w", when(known, power.card_w)},
                     {"idle_w", power.idle_w},
                     {"joules_per_token", when(priced, joules_per_token)},
                     {"voltage_v", when(has_voltage, voltage_v(arch))},
                     {"by_block_w", when(known, object_of(power.by_component_w))}};
  json()["cost"] = {
      {"die_usd", cost.die.usd},
      {"dies_per_wafer", when(fabricated, cost.die.per_wafer)},
      {"yield", when(fabricated, cost.die.yield)},
      {"yield_without_spares", when(fabricated, murphy_yield(arch.technology, design.largest_die().area_mm2()))},
      {"card_usd", cost.card_usd},
      {"one_off_usd", cost.one_off_usd},
      {"respin_usd", cost.respin_usd},
      {"usd_per_million_tokens", when(priced, cost.usd_per_million_tokens)},
      {"one_off_usd_per_million_tokens", when(priced, cost.one_off_usd_per_million_tokens)},
      {"by_item_usd_per_million_tokens", when(priced, object_of(cost.by_item_usd))}};

  if (arch.cost.spare_tiles > 0 && cost.die.area_mm2 > arch.die.max_area_mm2) {
    warn(fmt::format("with cost.spare_tiles the die is {} mm², past die.max_area_mm2, {}", figure(cost.die.area_mm2),
                     arch.die.max_area_mm2));
  }
  if (!priced) return;
  say("Power",
      fmt::format("{} W a card, {} W idle, {} mJ an output token{}", figure(power.card_w), figure(power.idle_w),
                  figure(joules_per_token * 1e3), has_voltage ? fmt::format(", at {:.2f} V", voltage_v(arch)) : ""));
  say_shares(json()["power"]["by_block_w"], "W");
  say_cost(*this, design, cost);
}

}  // namespace hardwire
