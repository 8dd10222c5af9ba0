// Compiles a model onto an existing base, or onto a new one with headroom.
#pragma once

#include <memory>
#include <vector>

#include "compiler/import/model.h"
#include "compiler/quantize/recipe.h"
#include "models/image/design.h"

namespace hardwire {

struct BaseOptions {
  std::shared_ptr<const Design> existing;  // From base_of(). It leaves the other two unread.
  std::vector<Model> tenants;              // Other models that the new base must take.
  double headroom = 0;                     // The share to add to the depth of each of its memories.
};

// A design that fits, and what lower() makes it from.
struct Plan {
  Design design;
  Architecture arch;
  Recipe recipe;
  bool has_own_widths = true;  // False if the recipe's did not fit an existing base.
};

// As lower(). Where the recipe's widths do not fit an existing base, it tries those of the base's own chip, and then
// those of the model's shape.
Plan plan(const Model& model, const Architecture& arch, const BaseOptions& base, Recipe recipe, int known_tokens);

// The recipe, with each matrix as wide as in `design`.
Recipe with_widths_of(const Design& design, Recipe recipe = {});

}  // namespace hardwire
