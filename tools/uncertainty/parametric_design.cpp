#include "tools/uncertainty/parametric_design.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "compiler/emit/compile.h"
#include "compiler/floorplan/base.h"
#include "compiler/import/model.h"
#include "models/physical/cost.h"
#include "models/physical/die_area.h"
#include "models/settings/draft.h"
#include "models/settings/settings.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

Model model_of(const Image& image) {
  if (image.model_config.empty()) {
    throw InputError("this image does not hold its model's config, so it cannot be compiled under other constants",
                     "compile it again");
  }
  NetworkShape shape = parse_stored_config(image.model_config, "the image's model.json");
  for (const Instruction& instruction : image.design.program.instructions) {
    const bool has_window = instruction.opcode == Opcode::kAttention && instruction.layer >= 0;
    if (has_window && instruction.layer < shape.layers) shape.windows[instruction.layer] = instruction.window;
  }
  return {.name = image.design.model.name,
          .shape = std::move(shape),
          .draft = image.draft ? std::make_shared<const Model>(model_of(*image.draft)) : nullptr};
}

// Trial values for bracketing a root: `value` doubled or halved repeatedly, and finally `limit`.
std::vector<double> steps_towards(double value, double limit) {
  constexpr int kDoublings = 10;
  std::vector<double> steps;
  const double factor = limit > value ? 2 : 0.5;
  for (double step = value * factor; std::ssize(steps) < kDoublings && (step > limit) == (value > limit);
       step *= factor) {
    steps.push_back(step);
  }
  steps.push_back(limit);
  return steps;
}

}  // namespace

double largest_made_die_mm2(const Design& design) {
  double mm2 = 0;
  for (const Layout& layout : design.layouts) mm2 = std::max(mm2, made_area_mm2(design.arch, layout));
  return mm2;
}

ParametricDesign::ParametricDesign(const Image& image, const Workload& workload, std::optional<SimulatedRun> run)
    : model_(model_of(image)),
      arch_(image.design.arch),
      known_tokens_(image.design.program.vocabulary),
      workload_(workload),
      run_(std::move(run)) {
  // Calibration chooses its own widths. Any other method follows the compiler's fixed order.
  const bool is_roomy = has_room_to_spare(image.design);
  if (image.provenance.method == "calibrated" || is_roomy) recipe_ = with_widths_of(image.design);
  if (is_roomy && base_id(draft(arch_)) != base_id(image.design))
    recipe_.base = std::make_shared<const Design>(image.design);
  if (!run_) return;
  const Design design = draft(arch_);
  if (design.program.instructions.size() != image.design.program.instructions.size()) {
    throw InputError("this image's program is not the one that its model compiles to today", "compile it again");
  }
  stated_ = perform(design, workload_, Fidelity::kEstimate);
}

ParametricDesign::ParametricDesign(const Model& model, const Architecture& arch, const Workload& workload)
    : model_(model), arch_(draft_design(model, arch).arch), known_tokens_(kAllTokens), workload_(workload) {}

Design ParametricDesign::draft(Architecture arch) const {
  arch.evidence.clear();  // A value may leave its range.
  arch.die = arch_.die;
  if (!recipe_.base) return draft_design(model_, settled(std::move(arch)), recipe_, known_tokens_);

  // A base's sizes are frozen, and what they cost in silicon is still uncertain.
  std::tie(arch.fabric, arch.tile, arch.vector, arch.kv, arch.lora) =
      std::tie(arch_.fabric, arch_.tile, arch_.vector, arch_.kv, arch_.lora);
  Design base = *recipe_.base;
  base.arch = settled(std::move(arch));
  rebuild(base);
  Recipe recipe = recipe_;
  recipe.base = std::make_shared<const Design>(std::move(base));
  return draft_design(model_, recipe.base->arch, recipe, known_tokens_);
}

SimulatedRun ParametricDesign::run_on(const Design& design, double& slowdown) const {
  const Performance estimated = perform(design, workload_, Fidelity::kEstimate);
  if (!run_) {
    return {estimated, Fidelity::kEstimate, static_cast<double>(workload_.requests()) * workload_.output_tokens};
  }
  SimulatedRun run = *run_;
  Performance& performance = run.performance;
  slowdown = estimated.simulated_s / stated_.simulated_s;
  performance.simulated_s += (slowdown - 1) * (performance.simulated_s - run.span_s);
  Activity& activity = performance.activity.value();
  activity.awake_s = std::min(activity.awake_s * slowdown, run.cards * performance.simulated_s);
  activity.gpu_working_s *= slowdown;
  if (performance.tpot_by_cause_us && estimated.tpot_by_cause_us) {
    // The cap's part may be 0 at the stated values, so it moves by a difference and not by a factor.
    auto& causes = *performance.tpot_by_cause_us;
    const double tpot_us = performance.tpot_us() * (estimated.tpot_us() / stated_.tpot_us());
    const double cap_us = (*estimated.tpot_by_cause_us)[kPowerCap] - (*stated_.tpot_by_cause_us)[kPowerCap];
    causes[kPowerCap] = std::clamp(causes[kPowerCap] + cap_us, 0.0, tpot_us);
    causes[kOtherTokens] += tpot_us - performance.tpot_us();
  }
  return run;
}

Figures ParametricDesign::figures(const Architecture& arch) const {
  Figures figures;
  auto& values = figures.values;
  values.fill(std::numeric_limits<double>::quiet_NaN());
  const Design design = draft(arch);
  values[kAreaMm2] = largest_made_die_mm2(design);
  values[kTransistors] = static_cast<double>(design.contents().transistors());
  // A GPU exists, whatever the draw, and its KV cache takes the memory that is left.
  if (!arch_.is_gpu()) {
    for (const Misfit& misfit : misfits(design)) figures.broken.insert(misfit.limit);
  }
  try {
    const SimulatedRun run = run_on(design, figures.slowdown);
    const Performance& performance = run.performance;
    if (performance.tpot_by_cause_us) {
      values[kTokensPerS] = 1e6 / performance.tpot_us();
      values[kPowerCapUs] = (*performance.tpot_by_cause_us)[kPowerCap];
    }
    const Power power = power_of(design, performance.activity.value(), performance.simulated_s * run.cards);
    values[kCardW] = power.card_w;
    if (!arch_.is_gpu()) values[kJunctionC] = power.junction_c;
    if (power.overheats) figures.broken.insert(Misfit::Limit::kHeat);
    const Cost cost = cost_of(design, power, run.output_tokens / performance.simulated_s / run.cards, run.cards);
    values[kDieUsd] = cost.die.usd;
    values[kUsdPerMillionTokens] = cost.usd_per_million_tokens;
  } catch (const DoesNotFit&) {
    figures.broken.insert(Misfit::Limit::kPower);  // It idles above its cap, and so cannot run.
  }
  return figures;
}

std::optional<double> ParametricDesign::solve(const std::string& key, DesignMetric metric, double target) const {
  constexpr double kTolerance = 1e-4;
  constexpr int kMaxHalvings = 50;
  const Setting* setting = find_setting(key);
  if (setting == nullptr) throw InputError(key + " is not a setting");
  const auto gap_at = [&](double value) {
    Architecture changed = arch_;
    setting->field.put(changed, value);
    try {
      return figures(changed)[metric] - target;
    } catch (const InputError&) {  // The other settings forbid this value.
      return std::numeric_limits<double>::quiet_NaN();
    }
  };

  const double value = setting->get(arch_);
  const double gap = gap_at(value);
  if (gap == 0) return value;
  for (const double limit : {setting->max, setting->min}) {
    double near = value;
    for (double far : steps_towards(value, limit)) {
      const double share_left = gap_at(far) / gap;
      if (std::isnan(share_left) || share_left > 1) break;
      if (share_left > 0) {
        near = far;
        continue;
      }
      for (int step = 0; step < kMaxHalvings && std::abs(far - near) > kTolerance * std::max(near, far); ++step) {
        const double middle = std::midpoint(near, far);
        (gap_at(middle) / gap > 0 ? near : far) = middle;
      }
      return std::max(near, far);
    }
  }
  return std::nullopt;
}

}  // namespace hardwire
