// The choices that depend on a model's weights and change its program.
#pragma once

#include <string>
#include <vector>

namespace hardwire {

struct Recipe {
  bool fold_gains = false;  // The residual stream's norm gains multiply the columns of the matrices that follow.
  bool rotate = false;      // The residual stream is rotated. Needs fold_gains.
  // The layers' matrices, most sensitive first; empty for the fixed order. The compiler walks the list, and gives
  // weights.high_bits to each matrix that still fits weights.high_share.
  std::vector<std::string> most_sensitive;
};

}  // namespace hardwire
