// Gaussian process regression over a grid: predicts the metrics of untried points from those of the tried points.
#pragma once

#include <vector>

#include "tools/sweep/grid.h"

namespace hardwire::sweep {

struct Prediction {
  double mean = 0, standard_deviation = 0;
};

using Coordinates = std::vector<int>;  // A point of the grid, as an index into each axis's values.

// observed[k] holds the metrics measured at training[k]. Returns a prediction of every metric for each query point.
// `noise_variance` is relative to the kernel's variance, and stands for variation that nearby points do not explain.
std::vector<std::vector<Prediction>> predict(const Grid& grid, const std::vector<Coordinates>& training,
                                             const std::vector<std::vector<double>>& observed,
                                             const std::vector<Coordinates>& queries, double noise_variance);

}  // namespace hardwire::sweep
