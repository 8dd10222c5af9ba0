#include "compiler/emit/plan.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "compiler/emit/compile.h"
#include "compiler/floorplan/base.h"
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

Plan plan_on(const Model& model, const Architecture& arch, const Recipe& recipe, int known_tokens) {
  try {
    return {lower(model, arch, recipe, known_tokens), arch, recipe};
  } catch (const DoesNotFit&) {
    const Design shaped = draft_design(model, arch, {.base = recipe.base}, known_tokens);
    for (const Design* other : {recipe.base.get(), &shaped}) {
      if (!rounds_alike(*other, shaped)) continue;
      const Recipe narrower = with_widths_of(*other, recipe);
      if (shortfalls(draft_design(model, arch, narrower, known_tokens)).empty())
        return {lower(model, arch, narrower, known_tokens), arch, narrower, false};
    }
    throw;
  }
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
  try {
    return {lower(model, recipe.base->arch, recipe, known_tokens), recipe.base->arch, recipe};
  } catch (const DoesNotFit& error) {
    throw DoesNotFit(std::string("with its headroom, ") + error.what(), error.hint());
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
