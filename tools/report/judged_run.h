// The run that a report judges: the load that it was given, as it was simulated.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/image/design.h"
#include "models/physical/cost.h"
#include "tools/measure/measure.h"
#include "tools/serving/served.h"
#include "tools/uncertainty/parametric_design.h"

namespace hardwire {

struct JudgedRun {
  Workload workload;  // As given. It means nothing for a trace.
  Fidelity fidelity = Fidelity::kCycle;
  Performance performance;       // Of all the cards.
  std::optional<Served> served;  // Only a server has a budget.
  std::optional<double> rate;    // Requests or sessions a second, if they would go on arriving after the run.

  int cards() const { return served ? served->plan.cards : 1; }
  double card_s() const { return performance.simulated_s * cards(); }
  const Activity& activity() const { return performance.activity.value(); }
  Budget budget() const { return served ? served->plan.budget : Budget{}; }

  Power power(const Design& design) const { return power_of(design, activity(), card_s()); }
  Cost cost(const Design& design, const Power& drawn) const;
  SimulatedRun simulated() const;
  Arrivals arrivals() const;  // Without the empty requests.
  // For a server, the median of the requests that cards completed, with the mean number that a busy card held. Nothing
  // if they completed none.
  std::optional<Workload> typical(const Design& design) const;
  // An estimate for one card with as many typical users as it holds, whose repeated prefixes are cached.
  std::optional<JudgedRun> on_full_card(const Design& design) const;
  std::string description() const;
};

}  // namespace hardwire
