// A design as a function of its settings: it is compiled and measured again for each set of values.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/quantize/recipe.h"
#include "models/checkpoint/model.h"
#include "models/image/image.h"
#include "models/timing/performance.h"

namespace hardwire {

enum DesignMetric {
  kAreaMm2,
  kTransistors,
  kTokensPerS,
  kPowerCapUs,
  kCardW,
  kDieUsd,
  kUsdPerMillionTokens,
  kMetricCount
};

// Each metric's key in a JSON result.
inline constexpr std::array<std::string_view, kMetricCount> kMetricKeys = {
    "chip.area_mm2", "chip.transistors", "performance.tokens_per_s_per_user", "performance.tpot_by_cause_us.power_cap",
    "power.card_w",  "cost.die_usd",     "cost.usd_per_million_tokens"};

// NaN for a metric that does not exist. For example, a card whose idle power is above its cap has only an area and
// transistors.
using Figures = std::array<double, kMetricCount>;

// The number of dies, their grouping and the choice of high-width matrices stay as in the original design. The die may
// grow past its area limit, and times come from the estimate. Threads may share one object.
class ParametricDesign {
 public:
  // Throws InputError if the image has no `model_config`.
  ParametricDesign(const Image& image, const Workload& workload);
  // The design need not fit, unless die.count is `auto`.
  ParametricDesign(const Model& model, const Architecture& arch, const Workload& workload);

  const Model& model() const { return model_; }
  const Architecture& arch() const { return arch_; }
  const Workload& workload() const { return workload_; }

  Figures figures(const Architecture& arch) const;  // `arch` is a changed copy of arch().
  bool fits(const Figures& figures) const;          // Within die.max_area_mm2, and able to run under power.cap_w.

  // The value of the setting `key` at which `metric` reaches `target`, found by bisection to one part in 10,000.
  // Empty if no value within the setting's limits reaches the target.
  std::optional<double> solve(const std::string& key, DesignMetric metric, double target) const;

 private:
  Model model_;
  Architecture arch_;
  Recipe recipe_;
  int known_tokens_ = 0;
  Workload workload_;
};

}  // namespace hardwire
