// What an error in a row or a column of weights costs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/interpret/matmul.h"

namespace hardwire {

// The weighted mean of x^T x over some vectors x. If they are a matrix's inputs, a row's error e changes its output by
// e H e^T in the mean square. If they are gradients by the matrix's outputs, a column's error changes the loss
// likewise.
class Hessian {
 public:
  explicit Hessian(int width) : width_(width), sums_(int64_t{width} * width) {}

  // `weights` is empty, or has one for each vector.
  void add(const MatrixView& vectors, ThreadPool& pool, std::span<const float> weights = {});
  // Adds the vectors of `other`, weighed so that they count as `samples` beside this one's.
  void add(const Hessian& other, double samples);

  int width() const { return width_; }
  // How many vectors of equal weight would give as good an estimate.
  double samples() const { return squares_ > 0 ? weight_ * weight_ / squares_ : 0; }
  float at(int64_t i, int64_t j) const {
    return weight_ > 0 ? sums_[i >= j ? i * width_ + j : j * width_ + i] / static_cast<float>(weight_) : 0;
  }

  void save(std::vector<float>& record) const;
  void load(std::span<const float>& record);  // Takes what save() appended off the front.

 private:
  int width_;
  double weight_ = 0, squares_ = 0;  // The sums of the weights, and of their squares.
  std::vector<float> sums_;          // Only the lower triangle counts.
};

// A damped Hessian as L D L^T, with its columns put in rising order of energy, whole groups staying together.
// Rounding goes from the last place to the first, so the columns that matter most have the most others to cover for
// them. An error e at place i is best made up for by adding e L[i][j] to the target of each j < i, and missing the
// target of place i by m costs D[i] m^2.
//
// A group is rounded as a whole, so outside the groups' own squares, L moves a group's targets to where the group would
// best lie if it needed no rounding.
struct Metric {
  enum class Side { kInputs, kTrellisInputs, kOutputs };  // A trellis takes a group's columns in their own order.
  Metric(const Hessian& hessian, ThreadPool& pool, Side side = Side::kInputs);

  // The group that ends before place `end` starts at this place.
  int64_t group_start(int64_t end) const;

  std::vector<int> columns;   // At each place.
  std::vector<float> factor;  // Row-major: L below the diagonal, and D on it.
  // What errors of variance 1 in every column cost, with the feedback and without, in the Hessian's own units.
  double cost = 0, plain_cost = 0;
};

}  // namespace hardwire
