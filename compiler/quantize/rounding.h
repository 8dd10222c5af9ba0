// The three ways to fill a matrix's ROM. The two that round leave a matrix on MXFP4's grid as it is (exact_grid.h).
#pragma once

#include "compiler/interpret/derive.h"
#include "compiler/quantize/metric.h"
#include "models/numerics/rom.h"
#include "models/support/parallel.h"
#include "models/support/random.h"

namespace hardwire {

// Evenly spaced levels, of which the outermost just reaches each group's extreme.
QuantizedMatrix round_nearest(const DerivedWeights& weights, ThreadPool& pool);

// Fitted levels and searched scales. With a metric for each copy, the columns that remain make up for each error, as in
// GPTQ.
QuantizedMatrix round_calibrated(const DerivedWeights& weights, std::span<const Metric> metrics, ThreadPool& pool);

// Weights of mean zero, whose root mean square is `size`.
QuantizedMatrix draw_matrix(const Matrix& matrix, double size, Random& random);

// The weights that a matrix stands for, row-major.
std::vector<float> decode(const QuantizedMatrix& matrix);

}  // namespace hardwire
