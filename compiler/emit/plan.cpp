#include "compiler/emit/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <tuple>
#include <utility>

#include "compiler/emit/compile.h"
#include "compiler/floorplan/base.h"
#include "models/physical/network.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

bool rounds_alike(const Design& one, const Design& other) {
  const auto shape = [](const Matrix& matrix) {
    return std::tie(matrix.name, matrix.rows, matrix.columns, matrix.copies);
  };
  const auto widths = [](const Design& design) {
    const auto& weights = design.arch.weights;
    return std::tie(weights.bits, weights.high_bits, weights.high_share, weights.budget_bits);
  };
  return widths(one) == widths(other) &&
         std::ranges::equal(one.program.matrices, other.program.matrices, {}, shape, shape);
}

// A division of the layers that fits the base: the usual one, or else with each group of dies as full as it can be.
std::optional<Recipe> fitted(const Model& model, const Architecture& arch, Recipe recipe, int known_tokens) {
  const int layers = model.shape.layers, stages = arch.fabric.stages;
  std::vector<int>& ends = recipe.ends = ends_on(*recipe.base, layers, model.name);
  const auto fits = [&](std::optional<int> group) {
    return shortfalls(draft_design(model, arch, recipe, known_tokens), group).empty();
  };
  if (fits({})) return recipe;
  const int last = static_cast<int>(ends.size()) - 1;
  for (int group = 0; group < last; ++group) {
    const auto end_at = [&](int end) {
      for (int later = group; later < last; ++later) ends[later] = end + (later - group) * stages;
    };
    const int least = (group == 0 ? 0 : ends[group - 1]) + stages;
    const auto longer = std::views::iota(least + 1, layers - (last - group) * stages + 1);
    end_at(least + static_cast<int>(std::ranges::partition_point(longer,
                                                                 [&](int end) {
                                                                   end_at(end);
                                                                   return fits(group);
                                                                 }) -
                                    longer.begin()));
  }
  return last > 0 && fits({}) ? std::optional(recipe) : std::nullopt;
}

Plan plan_on(const Model& model, const Architecture& arch, const Recipe& recipe, int known_tokens) {
  check_settings(arch, *recipe.base);
  const Design shaped = draft_design(model, arch, {.base = recipe.base}, known_tokens);
  std::vector<Recipe> choices = {recipe};
  if (rounds_alike(*recipe.base, shaped)) choices.push_back(with_widths_of(*recipe.base, recipe));
  if (!recipe.losses.empty()) choices.push_back(with_widths_of(shaped, recipe));
  for (const Recipe& choice : choices) {
    if (const std::optional<Recipe> found = fitted(model, arch, choice, known_tokens))
      return {lower(model, arch, *found, known_tokens), arch, *found, &choice == choices.data()};
  }
  return {lower(model, arch, recipe, known_tokens), arch, recipe};  // It throws, with what is short.
}

Design with_headroom(const Design& own, const BaseOptions& options) {
  const auto base = std::make_shared<Design>(base_of(own));
  for (const Model& tenant : options.tenants) make_room_for(*base, draft_design(tenant, own.arch, {.base = base}));
  deepen_memories(*base, options.headroom);
  return own.arch.die.base == DieBase::kShared ? shared_base(*base) : *base;
}

}  // namespace

Plan plan(const Model& model, const Architecture& arch, const BaseOptions& base, Recipe recipe, int known_tokens) {
  recipe.base = base.existing;
  if (recipe.base) return plan_on(model, arch, recipe, known_tokens);
  if (base.tenants.empty() && base.headroom == 0) return {lower(model, arch, recipe, known_tokens), arch, recipe};

  Design roomy = with_headroom(draft_design(model, arch, recipe, known_tokens), base);
  roomy.arch.package.kind = arch.package.kind;  // Larger dies may want another.
  recipe.base = std::make_shared<const Design>(std::move(roomy));
  const Architecture& built = recipe.base->arch;
  try {
    return {lower(model, built, recipe, known_tokens), built, recipe};
  } catch (const DoesNotFit& error) {
    throw DoesNotFit(std::string("with its headroom, ") + error.what(),
                     fmt::format("less headroom; or fewer kv.tokens; or --set die.count={}",
                                 built.die.count + built.die.group * dies_per_place(built)));
  }
}

Recipe with_widths_of(const Design& design, Recipe recipe) {
  const std::vector<Matrix>& matrices = design.program.matrices;
  for (const Matrix& matrix : matrices) {
    if (std::ranges::count(recipe.most_sensitive, matrix.name) > 0) continue;
    recipe.most_sensitive.push_back(matrix.name);
    if (!recipe.losses.empty()) recipe.losses.push_back(0);
  }
  recipe.widths.clear();
  for (const std::string& name : recipe.most_sensitive)
    recipe.widths.push_back(std::ranges::find(matrices, name, &Matrix::name)->bits());
  return recipe;
}

}  // namespace hardwire
