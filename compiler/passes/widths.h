// Shares the ROM's bits out among the matrices.
#pragma once

#include <optional>
#include <span>

#include "models/isa/program.h"
#include "models/settings/architecture.h"

namespace hardwire::passes {

enum class Role { kLayer, kRouter, kEmbedding, kHead };

struct Claim {
  Matrix matrix;
  Role role = Role::kLayer;
  bool is_ranked = false;      // Only a ranked matrix of a layer may take from weights.high_share.
  std::optional<double> loss;  // As Recipe::losses.
  bool on_grid = false;

  void set_width(int bits, const Architecture& arch);
};

// Gives each matrix its planes. `claims` are in falling order of sensitivity.
void allot_widths(std::span<Claim> claims, const Architecture& arch);

}  // namespace hardwire::passes
