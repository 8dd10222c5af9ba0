#include "compiler/quantize/metric.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "models/isa/format.h"
#include "models/support/error.h"
#include "models/support/parallel.h"

namespace hardwire {
namespace {

using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr int64_t kStrip = 128;

// Shares of a typical column's energy: always, and for each column there is to a sample. They are fitted. Gradients
// are noisier than inputs.
struct Damping {
  double least, for_scarcity;
};
constexpr Damping kOfInputs{0.1, 1}, kOfOutputs{0.7, 2};

std::vector<int> order_by_energy(const Hessian& hessian, bool within_groups) {
  const auto energy = [&](int column) { return hessian.at(column, column); };
  std::vector<std::vector<int>> groups(block_count(hessian.width()));
  for (int column = 0; column < hessian.width(); ++column) groups[column / kBlockSize].push_back(column);
  for (auto& group : groups) {
    if (within_groups) std::ranges::stable_sort(group, {}, energy);
  }
  std::ranges::stable_sort(groups, {},
                           [&](const std::vector<int>& group) { return energy(std::ranges::max(group, {}, energy)); });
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
                       "check the tensors before the matrix");
    }
    if (std::isnormal(energy)) energies.push_back(energy);
  }
  if (energies.empty()) return 1;
  std::ranges::sort(energies);
  return energies[energies.size() / 2];
}

// Replaces the lower triangle by its Cholesky factor, a strip of columns at a time. False if it has none.
bool cholesky(std::vector<float>& matrix, int64_t size, ThreadPool& pool) {
  Eigen::Map<RowMajor> whole(matrix.data(), size, size);
  for (int64_t first = 0; first < size; first += kStrip / 2) {
    const int64_t width = std::min(kStrip / 2, size - first), below = size - first - width;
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

void Hessian::add(const MatrixView& vectors, ThreadPool& pool, std::span<const float> weights) {
  std::vector<float> scaled(vectors.rows * width_);
  for (int64_t row = 0; row < vectors.rows; ++row) {
    const float weight = weights.empty() ? 1 : weights[row], root = std::sqrt(weight);
    for (int64_t i = 0; i < width_; ++i) scaled[row * width_ + i] = root * vectors.data[row * vectors.stride + i];
    weight_ += weight;
    squares_ += weight * weight;
  }
  // Narrow strips waste little above the diagonal.
  const int64_t columns = width_ > 8 * kStrip ? kStrip + kStrip / 2 : kStrip / 2;
  pool.parallel_for(vectors.rows == 0 ? 0 : ceil_div(width_, columns), [&](int64_t strip) {
    const int64_t first = strip * columns;
    matmul(MatrixView{&scaled[first], vectors.rows, width_ - first, width_}.transpose(),
           {&scaled[first], vectors.rows, std::min(columns, width_ - first), width_}, &sums_[first * (width_ + 1)],
           width_, nullptr, 1, 1);
  });
}

void Hessian::add(const Hessian& other, double samples) {
  if (other.weight_ == 0) return;
  const double each = weight_ > 0 ? squares_ / weight_ : 1;
  const auto share = static_cast<float>(samples * each / other.weight_);
  for (size_t i = 0; i < sums_.size(); ++i) sums_[i] += share * other.sums_[i];
  weight_ += samples * each;
  squares_ += samples * each * each;
}

void Hessian::save(std::vector<float>& record) const {
  record.insert(record.end(), {static_cast<float>(weight_), static_cast<float>(squares_)});
  for (int64_t i = 0; i < width_; ++i) record.insert(record.end(), &sums_[i * width_], &sums_[i * width_ + i] + 1);
}

void Hessian::load(std::span<const float>& record) {
  weight_ = record[0];
  squares_ = record[1];
  record = record.subspan(2);
  for (int64_t i = 0; i < width_; ++i) {
    std::ranges::copy(record.first(i + 1), &sums_[i * width_]);
    record = record.subspan(i + 1);
  }
}

int64_t Metric::group_start(int64_t end) const {
  const int64_t first_column = int64_t{columns[end - 1]} / kBlockSize * kBlockSize;
  return end - std::min<int64_t>(kBlockSize, std::ssize(columns) - first_column);
}

Metric::Metric(const Hessian& hessian, ThreadPool& pool, Side side)
    : columns(order_by_energy(hessian, side != Side::kTrellisInputs)) {
  const int64_t size = hessian.width();
  factor.resize(size * size);
  const float unit = typical_energy(hessian);
  // Few samples for the width show correlations that are not there. Damping keeps the rounding from relying on them.
  const auto [least, for_scarcity] = side == Side::kOutputs ? kOfOutputs : kOfInputs;
  const auto damping =
      static_cast<float>(least + for_scarcity * static_cast<double>(size) / std::max(hessian.samples(), 1.0));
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
    cost += row[i] * unit;
    plain_cost += hessian.at(i, i);
  }
  cost = std::min(cost, plain_cost);

  for (int64_t end = size, begin = 0; end > 0; end = begin) {
    begin = group_start(end);
    if (end == size) continue;
    Eigen::Map<RowMajor> whole(factor.data(), size, size);
    const int64_t width = end - begin;
    const RowMajor inverse = whole.block(begin, begin, width, width)
                                 .triangularView<Eigen::UnitLower>()
                                 .solve(RowMajor::Identity(width, width));
    const RowMajor below = whole.block(end, begin, size - end, width);
    matmul({below.data(), size - end, width}, {inverse.data(), width, width}, &whole(end, begin), size);
  }
}

}  // namespace hardwire
