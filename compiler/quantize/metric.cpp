#include "compiler/quantize/metric.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "compiler/interpret/rotation.h"
#include "models/isa/format.h"
#include "models/support/error.h"
#include "models/support/parallel.h"

namespace hardwire {
namespace {

constexpr int64_t kStrip = 128;

// Shares of a typical column's energy: always, and for each column there is to a sample.
constexpr float kLeastDamping = 0.01F, kScarcityDamping = 0.25F;

std::vector<int> order_by_energy(const Hessian& hessian) {
  const auto energy = [&](int column) { return hessian.at(column, column); };
  std::vector<std::vector<int>> groups(block_count(hessian.width()));
  for (int column = 0; column < hessian.width(); ++column) groups[column / kBlockSize].push_back(column);
  for (auto& group : groups) std::ranges::stable_sort(group, {}, energy);
  std::ranges::stable_sort(groups, {}, [&](const std::vector<int>& group) { return energy(group.back()); });
  std::vector<int> columns;
  for (const auto& group : groups) columns.insert(columns.end(), group.begin(), group.end());
  return columns;
}

// The median, since one massive channel can be most of the mean.
float typical_energy(const Hessian& hessian) {
  std::vector<float> energies;
  for (int column = 0; column < hessian.width(); ++column) {
    const float energy = hessian.at(column, column);
    if (!std::isfinite(energy)) {
      throw InputError("the matrix's inputs overflow a float on the calibration text",
                       "check the tensors before the matrix, or use --method nearest");
    }
    if (std::isnormal(energy)) energies.push_back(energy);
  }
  if (energies.empty()) return 1;
  std::ranges::sort(energies);
  return energies[energies.size() / 2];
}

// Replaces the lower triangle by its Cholesky factor, a strip of columns at a time. False if it has none.
bool cholesky(std::vector<float>& matrix, int64_t size, ThreadPool& pool) {
  using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<RowMajor> whole(matrix.data(), size, size);
  for (int64_t first = 0; first < size; first += kStrip) {
    const int64_t width = std::min(kStrip, size - first), below = size - first - width;
    if (first > 0) {
      const float* left = &whole(first, 0);
      matmul({left, size - first, first, size}, MatrixView{left, width, first, size}.transpose(), &whole(first, first),
             size, &pool, -1, 1);
    }
    const Eigen::LLT<Eigen::MatrixXd> corner(whole.block(first, first, width, width).cast<double>());
    if (corner.info() != Eigen::Success) return false;
    whole.block(first, first, width, width) = corner.matrixLLT().cast<float>();
    if (below == 0) break;
    const RowMajor inverse = corner.matrixL().solve(Eigen::MatrixXd::Identity(width, width)).cast<float>();
    const RowMajor strip = whole.block(first + width, first, below, width);
    matmul({strip.data(), below, width}, MatrixView{inverse.data(), width, width}.transpose(),
           &whole(first + width, first), size, &pool);
  }
  return true;
}

}  // namespace

void Hessian::add(const MatrixView& inputs, ThreadPool& pool) {
  constexpr int64_t kRows = 2 * kStrip;
  const int64_t strips = ceil_div(width_, kRows);
  pool.parallel_for(strips, [&](int64_t item) {
    const int64_t first = (strips - 1 - item) * kRows, rows = std::min(kRows, width_ - first);
    matmul(MatrixView{inputs.data + first, inputs.rows, rows, inputs.stride}.transpose(),
           {inputs.data, inputs.rows, first + rows, inputs.stride}, &sums_[first * width_], width_, nullptr, 1, 1);
  });
  samples_ += inputs.rows;
}

void Hessian::add(const Hessian& other, int64_t samples) {
  if (other.samples_ == 0) return;
  const float weight = static_cast<float>(samples) / static_cast<float>(other.samples_);
  for (size_t i = 0; i < sums_.size(); ++i) sums_[i] += weight * other.sums_[i];
  samples_ += samples;
}

Hessian Hessian::in_basis(std::span<const float> gain, bool rotate) const {
  Hessian result(width_);
  result.samples_ = samples_;
  for (int64_t i = 0; i < width_; ++i) {
    for (int64_t j = 0; j < width_; ++j) {
      const double gains = gain.empty() ? 1 : static_cast<double>(gain[i]) * gain[j];
      result.sums_[i * width_ + j] = gains == 0 ? 0 : static_cast<float>(at(i, j) / gains);
    }
  }
  if (rotate) {
    const Rotation rotation(width_);
    rotation.apply(result.sums_);
    rotation.apply_to_columns(result.sums_);
  }
  return result;
}

Metric::Metric(const Hessian& hessian, ThreadPool& pool) : columns(order_by_energy(hessian)) {
  const int64_t size = hessian.width();
  factor.resize(size * size);
  const float unit = typical_energy(hessian);
  // Few samples for the width show correlations that are not there. Damping keeps the rounding from relying on them.
  const float damping = kLeastDamping + kScarcityDamping * static_cast<float>(size) /
                                            static_cast<float>(std::max<int64_t>(hessian.samples(), 1));
  // Each diagonal entry also grows by as small a share of itself as lets floats factor the matrix.
  for (float margin = 1e-4F;; margin *= 10) {
    if (margin > 100) throw std::logic_error("a damped Hessian is not positive definite");
    pool.parallel_for(size, [&](int64_t i) {
      float* row = &factor[i * size];
      for (int64_t j = 0; j <= i; ++j) row[j] = hessian.at(columns[i], columns[j]) / unit;
      row[i] += row[i] * margin + damping;
    });
    if (cholesky(factor, size, pool)) break;
  }
  std::vector<float> pivots(size);
  for (int64_t i = 0; i < size; ++i) {
    float* row = &factor[i * size];
    pivots[i] = row[i];
    for (int64_t j = 0; j < i; ++j) row[j] /= pivots[j];
    row[i] *= row[i];
  }
}

}  // namespace hardwire
