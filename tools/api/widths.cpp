#include "tools/api/widths.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "models/numerics/rom.h"
#include "models/settings/draft.h"
#include "models/settings/settings.h"
#include "models/support/error.h"
#include "models/support/text.h"

namespace hardwire::api {
namespace {

constexpr double kWorthSaying = 0.05;  // A change in the expected KL, or in cycles.

double expected_kl(const Design& design, const Recipe& recipe) {
  double sum = 0;
  for (size_t index = 0; index < recipe.losses.size(); ++index) {
    const Matrix& matrix = *std::ranges::find(design.program.matrices, recipe.most_sensitive[index], &Matrix::name);
    sum += expected_loss(recipe.losses[index], matrix.bits(), matrix.trellis,
                         std::ranges::count(recipe.on_grid, matrix.name) > 0);
  }
  return sum;
}

double tile_cycles(const Design& design) {
  double cycles = 0;
  for (const Instruction& step : design.program.instructions) {
    if (step.unit == Unit::kTiles) cycles += step.timing.work + step.timing.per_kv_row;
  }
  return cycles;
}

// The same ROM bits as a budget, to two decimals.
std::string budget_of(const Design& design) {
  double bits = 0, weights = 0;
  for (const Matrix& matrix : design.program.matrices) {
    bits += static_cast<double>(rom_bits(matrix));
    weights += static_cast<double>(matrix.weights());
  }
  return fmt::format("weights.budget_bits={:.2f}", std::floor(100 * bits / weights) / 100);
}

void add_shares(Result& result, const Design& design) {
  std::map<int, double> weights;
  double total = 0;
  for (const Matrix& matrix : design.program.matrices) {
    weights[matrix.bits()] += static_cast<double>(matrix.weights());
    total += static_cast<double>(matrix.weights());
  }
  std::vector<std::string> parts;
  for (const auto& [bits, count] : weights) {
    result.json()["rounding"]["share_by_bits"][std::to_string(bits)] = count / total;
    parts.push_back(fmt::format("{:.3g}% at {} bits", 100 * count / total, bits));
  }
  result.say("Widths", join(parts) + (design.arch.weights.trellis ? ", as trellis codes" : ""));
}

// Other settings for no more ROM, if they would be more accurate or faster.
void add_alternatives(Result& result, const Model& model, const Design& design, const Recipe& recipe) {
  const double own_kl = expected_kl(design, recipe);
  if (own_kl <= 0) return;
  const std::string budget = budget_of(design);
  const std::vector<std::string> alternatives[] = {
      {"weights.budget_bits=none"}, {budget}, {budget, "weights.trellis=true", "weights.code_bits=4"}};
  Recipe unpinned = recipe;
  unpinned.widths.clear();
  const char* label = "Or";
  for (const std::vector<std::string>& settings : alternatives) {
    if (settings.front() != budget && design.arch.weights.budget_bits != kAuto) continue;
    Architecture arch = design.arch;
    Design other;
    try {
      for (const std::string& setting : settings) {
        const size_t sign = setting.find('=');
        find_setting(setting.substr(0, sign))->set(arch, setting.substr(sign + 1), "--set");
      }
      other = lower(model, settled(arch), unpinned, design.program.vocabulary);
    } catch (const Error&) {
      continue;  // The other settings rule it out, or it does not fit.
    }
    const double kl = expected_kl(other, recipe) / own_kl, cycles = tile_cycles(other) / tile_cycles(design);
    const double mm2 = other.largest_die().area_mm2() - design.largest_die().area_mm2();
    // Two widths are how a design from the shape alone is timed, so their speed is worth saying at any KL.
    const bool is_too_lossy = settings.front() == budget && kl > 1 + kWorthSaying;
    if (is_too_lossy || std::min(kl, cycles) > 1 - kWorthSaying) continue;
    result.json()["rounding"]["alternatives"].push_back(
        {{"set", settings}, {"expected_kl_ratio", kl}, {"tile_cycles_ratio", cycles}, {"more_area_mm2", mm2}});
    result.say(std::exchange(label, ""), "--set " + join(settings, " --set "));
    result.say("", fmt::format("  {:.2f} times the weights' KL (expected), {:.2f} times the tiles' cycles, {:+.1f} mm²",
                               kl, cycles, mm2));
  }
}

}  // namespace

void add_widths(Result& result, const Model& model, const Compiled& compiled) {
  const Design& design = compiled.image.design;
  const AccuracyCheck& check = compiled.image.check.value();
  add_shares(result, design);
  result.json()["check"] = {
      {"tokens", check.tokens}, {"kl_divergence", check.kl_divergence}, {"largest_cause", check.largest_cause}};
  result.say("Check", fmt::format("KL {:.3g} against the float model on {} tokens; the largest cause is the {}",
                                  check.kl_divergence, check.tokens,
                                  check.largest_cause == "kv" ? "KV cache" : check.largest_cause));
  if (!compiled.recipe.losses.empty()) {
    result.json()["check"]["expected_weights_kl"] = expected_kl(design, compiled.recipe);
    add_alternatives(result, model, design, compiled.recipe);
  } else if (check.largest_cause == "weights" && design.arch.weights.bits < kMaxWeightBits) {
    result.say("Or", "--method calibrated, which spends the same ROM by each matrix's measured sensitivity");
  }
}

std::string remedy_for(const Image& image) {
  const std::string& cause = image.check.value().largest_cause;
  const bool is_calibrated = image.provenance.method == "calibrated";
  if (cause != "weights" && cause != "kv")
    return "`hardwire eval` on a chip without --max-kl, to trace the loss to its layers";
  return (cause == "kv" ? "more kv.bits" : "more weights.bits or weights.budget_bits") +
         std::string(is_calibrated ? "; the calibration is kept, so that only rounds again"
                                   : ", or --method calibrated");
}

}  // namespace hardwire::api
