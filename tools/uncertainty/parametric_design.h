// A design that is compiled and measured again under other values of its settings.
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

// Where a result has each.
inline constexpr std::array<std::string_view, kMetricCount> kMetricKeys = {
    "chip.area_mm2", "chip.transistors", "performance.tokens_per_s_per_user", "performance.tpot_by_cause_us.power_cap",
    "power.card_w",  "cost.die_usd",     "cost.usd_per_million_tokens"};

// NaN where there is no such figure: a card whose idle power is above its cap has only an area and transistors.
using Figures = std::array<double, kMetricCount>;

// The dies, their groups and the matrices of high width stay as they are in the design. The die may grow past its
// limit, and times come from the estimate. Any thread may use a study.
class ParametricDesign {
 public:
  // An InputError says so if the image has no `model_config`.
  ParametricDesign(const Image& image, const Workload& workload);
  // The design need not fit, unless die.count is `auto`.
  ParametricDesign(const Model& model, const Architecture& arch, const Workload& workload);

  const Model& model() const { return model_; }
  const Architecture& arch() const { return arch_; }
  const Workload& workload() const { return workload_; }

  Figures figures(const Architecture& arch) const;  // For a changed copy of arch().
  bool fits(const Figures& figures) const;          // Within die.max_area_mm2, and able to run under power.cap_w.

  // The value of the setting `key` at which `metric` reaches `target`, with all else as it is, to a part in 10,000.
  // Nothing, if no value that the setting allows gets there.
  std::optional<double> solve(const std::string& key, DesignMetric metric, double target) const;

 private:
  Model model_;
  Architecture arch_;
  Recipe recipe_;
  int known_tokens_ = 0;
  Workload workload_;
};

}  // namespace hardwire
