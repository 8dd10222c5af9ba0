#include "tools/sweep/surrogate.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace hardwire::sweep {
namespace {

// Covariance kernel: the average of an additive and a product Matérn 3/2 kernel. The additive term extrapolates each
// setting's own effect; the product term captures interactions.
Eigen::MatrixXd kernel(const Grid& grid, const std::vector<Coordinates>& rows,
                       const std::vector<Coordinates>& columns) {
  Eigen::ArrayXXd sum = Eigen::ArrayXXd::Zero(std::ssize(rows), std::ssize(columns));
  Eigen::ArrayXXd product = sum + 1;
  int axes = 0;
  for (size_t index = 0; index < grid.axes.size(); ++index) {
    const Axis& axis = grid.axes[index];
    if (axis.size() == 1) continue;
    ++axes;
    for (int column = 0; column < sum.cols(); ++column) {
      for (int row = 0; row < sum.rows(); ++row) {
        const double steps = std::abs(rows[row][index] - columns[column][index]);
        const double distance = axis.is_numeric ? steps / (axis.size() - 1) : std::min(steps, 1.0);
        const double matern = (1 + distance) * std::exp(-distance);
        sum(row, column) += matern;
        product(row, column) *= matern;
      }
    }
  }
  return (sum / axes + product) / 2;
}

}  // namespace

std::vector<std::vector<Prediction>> predict(const Grid& grid, const std::vector<Coordinates>& training,
                                             const std::vector<std::vector<double>>& observed,
                                             const std::vector<Coordinates>& queries, double noise_variance) {
  Eigen::MatrixXd values(training.size(), observed.front().size());
  for (int row = 0; row < values.rows(); ++row) {
    for (int column = 0; column < values.cols(); ++column) values(row, column) = observed[row][column];
  }
  const Eigen::RowVectorXd prior_mean = values.colwise().mean();
  values.rowwise() -= prior_mean;

  Eigen::MatrixXd covariance = kernel(grid, training, training), cross_covariance = kernel(grid, training, queries);
  covariance.diagonal().array() += noise_variance;
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> cholesky(covariance);
  cholesky.matrixL().solveInPlace(values);
  cholesky.matrixL().solveInPlace(cross_covariance);

  std::vector<std::vector<Prediction>> predictions(queries.size(), std::vector<Prediction>(values.cols()));
  for (int column = 0; column < values.cols(); ++column) {
    // The maximum-likelihood estimate of the signal variance.
    const double variance = values.col(column).squaredNorm() / static_cast<double>(training.size());
    for (int point = 0; point < cross_covariance.cols(); ++point) {
      const double relative_variance =
          std::max(1 + noise_variance - cross_covariance.col(point).squaredNorm(), noise_variance);
      predictions[point][column] = {prior_mean(column) + cross_covariance.col(point).dot(values.col(column)),
                                    std::sqrt(variance * relative_variance)};
    }
  }
  return predictions;
}

}  // namespace hardwire::sweep
