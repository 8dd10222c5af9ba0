// The choices that depend on a model's weights and change its program.
#pragma once

#include <string>
#include <vector>

namespace hardwire {

struct Recipe {
  bool fold_gains = false;  // The residual stream's norm gains multiply the columns of the matrices that follow.
  bool rotate = false;      // The residual stream is rotated. It needs the gains folded.
  // Matrices of the layers, most deserving of the high width first; empty for the fixed order. The compiler walks the
  // list and takes each one that still fits weights.high_share.
  std::vector<std::string> most_sensitive;
};

}  // namespace hardwire
