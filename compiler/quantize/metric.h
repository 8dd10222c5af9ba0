// What an error in a row of weights costs, given the inputs that the row will meet.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/interpret/matmul.h"

namespace hardwire {

// The sum of x^T x over a matrix's inputs x. A row's error e changes its outputs by e H e^T, summed and squared.
class Hessian {
 public:
  explicit Hessian(int width) : width_(width), sums_(int64_t{width} * width) {}

  void add(const MatrixView& inputs, ThreadPool& pool);
  // Adds the inputs of `other`, weighed so that they count as `samples` inputs.
  void add(const Hessian& other, int64_t samples);

  // That of the same inputs, had they not been multiplied by `gain` (if any), and had they been rotated.
  Hessian in_basis(std::span<const float> gain, bool rotate) const;

  int width() const { return width_; }
  int64_t samples() const { return samples_; }
  float at(int64_t i, int64_t j) const { return i >= j ? sums_[i * width_ + j] : sums_[j * width_ + i]; }

 private:
  int width_;
  int64_t samples_ = 0;
  std::vector<float> sums_;  // Only the lower triangle counts.
};

// A damped Hessian as L D L^T, with its columns put in rising order of energy, whole groups staying together.
// Rounding goes from the last place to the first, so the columns that matter most have the most others to cover for
// them. An error e at place i is best made up for by adding e L[i][j] to the target of each j < i, and missing the
// target of place i by m costs D[i] m^2.
struct Metric {
  Metric(const Hessian& hessian, ThreadPool& pool);

  std::vector<int> columns;   // At each place.
  std::vector<float> factor;  // Row-major: L below the diagonal, and D on it.
};

}  // namespace hardwire
