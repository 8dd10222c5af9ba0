// Weights that lie on MXFP4's grid, which the lanes can hold without rounding. The grid is found in the values, so the
// source's format does not matter: in each row, a group of 32 weights is E2M1 numbers times a power of two, and times a
// factor that the whole row shares.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/interpret/derive.h"
#include "compiler/quantize/recipe.h"
#include "models/numerics/rom.h"
#include "models/support/parallel.h"

namespace hardwire {

struct GridMatrix {
  QuantizedMatrix values;  // Without the biases.
  // Rows whose groups differ by more than a group's scale can span. Their smallest groups are rounded.
  int64_t inexact_rows = 0;
};

// Whether some rows from all over the matrix are on the grid and not all zero, and so nearly always all of its rows.
bool seems_on_grid(const DerivedWeights& weights);

// Empty if the matrix is too narrow or is off the grid, which its first rows nearly always show.
std::optional<GridMatrix> keep_grid(const DerivedWeights& weights, ThreadPool& pool);

// What became of the matrices that lie on the grid in the checkpoint.
struct GridSurvey {
  int kept_matrices = 0;
  int64_t kept_weights = 0, kept_rows = 0, inexact_rows = 0;
  int lost_matrices = 0;  // Rounded again, because they are too narrow or in another basis.
};
GridSurvey survey_grids(const Checkpoint& checkpoint, const Program& program, ThreadPool& pool);

}  // namespace hardwire
