#include "tools/choose/choose.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "compiler/emit/compile.h"
#include "models/isa/format.h"
#include "models/physical/fit.h"
#include "models/physical/network.h"
#include "models/settings/settings.h"
#include "models/support/error.h"
#include "models/timing/traffic.h"
#include "runtime/engine/request.h"
#include "tools/choose/trial.h"

namespace hardwire {
namespace {

// Doubling a group saves half as much as the doubling before, and its collectives only grow. So once two doublings have
// gained nothing, no larger group will gain time.
constexpr int kGroupPatience = 4;

bool more_dies_may_mend(const Misfit& misfit) {
  using enum Misfit::Limit;
  return misfit.limit == kArea || misfit.limit == kMemory || misfit.limit == kHeat;
}

// The best design for one width of code.
class DieSearch {
 public:
  // Starts from the compiler's own choice, the fewest dies that hold the model.
  DieSearch(const Model& model, const Architecture& arch, const std::function<void(Design&)>& prepare)
      : model_(model), prepare_(prepare), asked_(arch) {
    const Design fewest = draft_design(model, arch);
    nearest_ = fewest.arch;
    const std::vector<Misfit> found = misfits(fewest);
    if (found.empty()) consider(fewest);
    if (arch.die.count != kAuto || (best_ && arch.die.objective == Objective::kFewest)) return;
    // The compiler has already tried every way to hold the model, and no number of dies mends a clock. But it
    // packs each die for its own layers, and a shared base is larger.
    const auto is_final = [&](const Misfit& misfit) {
      using enum Misfit::Limit;
      if (arch.die.base == DieBase::kShared && fewest.arch.die.count > 1) return misfit.limit == kClock;
      return misfit.limit == kArea || misfit.limit == kMemory || misfit.limit == kClock;
    };
    if (std::ranges::any_of(found, is_final)) return;

    if (arch.is_gpu()) {
      try_more_gpus();
    } else if (arch.die.group != kAuto) {
      try_groups_of(arch.die.group);
    } else {
      const double largest = find_setting("die.group")->max;
      for (int group = 1; group <= largest && group <= kGroupPatience * chosen().die.group; ++group)
        try_groups_of(group);
      // One group of all the dies needs the fewest mask sets.
      const int all = fewest.arch.die.count / dies_per_place(arch);
      if (all > kGroupPatience * chosen().die.group && all <= largest) try_groups_of(all);
    }
  }

  const Architecture& chosen() const { return best_ ? best_->arch() : nearest_; }
  bool beats(const DieSearch& other) const { return best_ && (!other.best_ || best_->beats(*other.best_)); }

 private:
  // Empty for numbers of dies that the other settings rule out, such as more stages than a die has layers.
  std::optional<Design> draft(int count, int group) const {
    if (count > find_setting("die.count")->max) return std::nullopt;
    Architecture arch = asked_;
    arch.die.count = count;
    arch.die.group = group;
    try {
      return draft_design(model_, arch);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  // Measures a design that has no misfit, and keeps it if it is the best so far. Empty if it overheats.
  std::optional<Trial> consider(Design design) {
    if (prepare_) prepare_(design);
    Trial trial(design);
    if (trial.overheats()) return std::nullopt;
    if (!best_ || trial.beats(*best_)) best_ = trial;
    return trial;
  }

  // Pipelines of such groups, from the shortest that holds the model.
  void try_groups_of(int group) {
    const int step = group * dies_per_place(asked_);
    std::optional<Design> design = draft(kAuto, group);
    const int shortest = design ? pipeline_groups(*design) : 0;
    std::optional<Trial> last;
    for (int groups = shortest; design;) {
      const std::vector<Misfit> found = misfits(*design);
      if (!std::ranges::all_of(found, more_dies_may_mend)) return;
      if (const std::optional<Trial> trial = found.empty() ? consider(*design) : std::nullopt) last = trial;
      if (!last && groups > 2 * shortest) return;  // Too hot, though each die has half the layers.
      ++groups;
      while (last && groups <= model_.shape.layers && !is_promising(*last, groups)) ++groups;
      if (groups > model_.shape.layers) return;
      design = draft(groups * step, group);
    }
  }

  // Twice the GPUs never serve one user twice as fast, so the fewest are also the cheapest.
  void try_more_gpus() {
    if (asked_.die.objective != Objective::kSpeed) return;
    for (int count = chosen().die.count; best_ && chosen().die.count == count;) {
      count *= 2;
      const std::optional<Design> design = draft(count, asked_.die.group);
      if (design && misfits(*design).empty()) consider(*design);
    }
  }

  bool is_promising(const Trial& trial, int groups) const {
    return !best_ || trial.hope_with(groups) < (1 - kLeastGain) * best_->score().first;
  }

  const Model& model_;
  const std::function<void(Design&)>& prepare_;
  Architecture asked_, nearest_;
  std::optional<Trial> best_;
};

// The narrowest first, which wins a tie. A GPU's lanes are bought, so narrow codes save it nothing.
std::vector<int> code_widths(const Architecture& arch) {
  if (arch.weights.code_bits != kAuto) return {arch.weights.code_bits};
  if (arch.is_gpu()) return {static_cast<int>(find_setting("weights.code_bits")->max)};
  return {kMaxCodeBits - 1, kMaxCodeBits};
}

}  // namespace

Workload reference_workload(const Design& design) {
  const int half = std::max(kv_capacity(design) / 2, 1);
  const Workload usual;
  return {std::min(usual.input_tokens, half), std::min(usual.output_tokens, half)};
}

Architecture resolve_autos(const Model& model, const Architecture& arch, const std::function<void(Design&)>& prepare) {
  if (arch.die.count != kAuto && arch.weights.code_bits != kAuto) return arch;
  Architecture resolved = arch;
  std::optional<DieSearch> best;
  for (const int bits : code_widths(arch)) {
    resolved.weights.code_bits = bits;
    const DieSearch search(model, resolved, prepare);
    if (!best || search.beats(*best)) best.emplace(search);
  }
  if (best) {
    resolved.die = best->chosen().die;
    resolved.weights.code_bits = best->chosen().weights.code_bits;
  }
  return resolved;
}

}  // namespace hardwire
