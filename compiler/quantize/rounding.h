// The three ways to fill a matrix's ROM. The two that round leave a matrix on MXFP4's grid as it is (exact_grid.h).
#pragma once

#include "compiler/interpret/derive.h"
#include "compiler/quantize/metric.h"
#include "models/numerics/rom.h"
#include "models/support/parallel.h"
#include "models/support/random.h"

namespace hardwire {

// Errors pass between the rows of a run. A copy's runs are about equal, and start on a multiple of kBlockSize.
int rows_in_run(const Matrix& matrix);

// Either list may be empty, and then no errors pass that way.
struct Metrics {
  std::span<const Metric> inputs;   // For each copy.
  std::span<const Metric> outputs;  // For each run of each copy.
};

// Evenly spaced levels, of which the outermost just reaches each group's extreme. A trellis code has no nearest level,
// and is searched as below with no metrics.
QuantizedMatrix round_nearest(const DerivedWeights& weights, ThreadPool& pool);

// Fitted levels and searched scales. The weights that remain make up for each error, as the metrics say.
QuantizedMatrix round_calibrated(const DerivedWeights& weights, const Metrics& metrics, ThreadPool& pool);

// Weights of mean zero, whose root mean square is `size`.
QuantizedMatrix draw_matrix(const Matrix& matrix, double size, Random& random);

// The weights that a matrix stands for, row-major.
std::vector<float> decode(const QuantizedMatrix& matrix);

}  // namespace hardwire
