// The choices that change a chip and that no setting holds: those that depend on its weights, and its base.
#pragma once

#include <cmath>
#include <memory>
#include <string>
#include <vector>

namespace hardwire {

struct Design;

struct Recipe {
  bool fold_gains = false;  // The residual stream's norm gains multiply the columns of the matrices that follow.
  bool rotate = false;      // The residual stream is rotated. Needs fold_gains.
  // Matrices, most sensitive for their size first; empty for the fixed order. The next two are empty, or have an entry
  // for each of these.
  std::vector<std::string> most_sensitive;
  std::vector<double> losses;          // The KL that the matrix is expected to add at 4 bits, without a trellis.
  std::vector<int> widths;             // Of a chip that is being compiled again.
  std::vector<std::string> on_grid;    // Matrices that lie on MXFP4's grid.
  std::shared_ptr<const Design> base;  // From base_of(). The chip takes its dies, and gets none of its own.
};

inline constexpr int kGridBits = 4;  // The narrowest weight that holds the grid's 15 levels.

// Each bit quarters the squared error, and so the KL. The trellis's share is measured on normal weights.
inline double expected_loss(double at_4_bits, int bits, bool trellis, bool on_grid = false) {
  constexpr double kTrellisShare = 0.8;
  if (on_grid && bits >= kGridBits && !trellis) return 0;
  return std::ldexp(at_4_bits, 2 * (4 - bits)) * (trellis ? kTrellisShare : 1);
}

}  // namespace hardwire
