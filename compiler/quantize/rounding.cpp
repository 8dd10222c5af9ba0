#include "compiler/quantize/rounding.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "compiler/quantize/codebook.h"
#include "compiler/quantize/error_context.h"
#include "compiler/quantize/exact_grid.h"

namespace hardwire {
namespace {

constexpr int kRowsAtOnce = 64;
constexpr int kSampleGroups = 512;  // To fit levels on.
constexpr int kLargestScale = 29;   // Of a row before the search, which may go a little higher.

QuantizedMatrix with_biases(const DerivedWeights& weights, QuantizedMatrix result) {
  const std::vector<float> bias = weights.bias();
  with_error_context(weights.matrix().from.bias,
                     [&] { std::ranges::transform(bias, result.biases.begin(), encode_wide); });
  return result;
}

QuantizedMatrix start_matrix(const DerivedWeights& weights, std::vector<Levels> levels) {
  QuantizedMatrix result(weights.matrix());
  result.levels = std::move(levels);
  return with_biases(weights, std::move(result));
}

// Calls body(first row, values) for each run of one copy's rows. An error from `body` gains the name of the rows'
// tensor.
template <typename Body>
void for_rows(const DerivedWeights& weights, ThreadPool& pool, const Body& body) {
  const int rows = weights.matrix().rows;
  const Derivation& from = weights.matrix().from;
  const std::string source = from.input_gain.empty() ? from.tensor : from.tensor + " times " + from.input_gain;
  const int64_t runs = ceil_div(rows, kRowsAtOnce);
  pool.parallel_for(runs * weights.matrix().copies, [&](int64_t item) {
    const auto within = static_cast<int>(item % runs * kRowsAtOnce),
               first = static_cast<int>(item / runs) * rows + within;
    const std::vector<float> values = weights.rows(first, std::min(kRowsAtOnce, rows - within));
    with_error_context(source, [&] { body(first, values); });
  });
}

std::span<const float> group_of(std::span<const float> row, size_t group) {
  return row.subspan(group * kBlockSize, std::min<size_t>(kBlockSize, row.size() - group * kBlockSize));
}

// The value of the largest magnitude, with its sign.
float extreme_of(std::span<const float> values) {
  float least = 0, most = 0;
  for (const float value : values) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  return most > -least ? most : least;
}

void round_row_nearest(std::span<const float> values, int64_t row, QuantizedMatrix& result) {
  const int zero = 1 << (weight_bits(result.planes) - 1);
  // There is one more level below zero than above, so a scale takes the sign that puts its group's extreme there.
  std::vector<float> steps(result.groups());
  for (size_t group = 0; group < steps.size(); ++group) {
    steps[group] = extreme_of(group_of(values, group)) / static_cast<float>(-zero);
  }
  result.factors[row] = encode_factor(std::abs(extreme_of(steps)) / kMaxGroupScale);
  const double factor = to_real(result.factors[row]);
  if (factor == 0) return;
  for (size_t group = 0; group < steps.size(); ++group) {
    const double magnitude = std::clamp<double>(std::ceil(std::abs(steps[group]) / factor), 1, kMaxGroupScale);
    const double scale = std::copysign(magnitude, steps[group]);
    result.scales[row * result.groups() + group] = static_cast<int8_t>(scale);
    const auto per_unit = static_cast<float>(1 / (scale * factor));
    const float offset = static_cast<float>(zero) + 0.5F;
    uint8_t* code = &result.codes[row * result.columns + group * kBlockSize];
    for (const float value : group_of(values, group)) {
      *code++ = static_cast<uint8_t>(std::clamp(static_cast<int>(value * per_unit + offset), 0, 2 * zero - 1));
    }
  }
}

// Whole groups from all over the matrix.
std::vector<float> sample_groups(const DerivedWeights& weights) {
  const Matrix& matrix = weights.matrix();
  const int groups = matrix.columns / kBlockSize;
  const int rows = std::min(matrix.stacked_rows(), kSampleGroups), per_row = std::min(groups, kSampleGroups / rows);
  std::vector<float> sample;
  for (int i = 0; i < rows; ++i) {
    const std::vector<float> row = weights.rows(static_cast<int>(int64_t{i} * matrix.stacked_rows() / rows), 1);
    for (int j = 0; j < per_row; ++j) {
      const auto group = group_of(row, (i * per_row + j) % groups);
      sample.insert(sample.end(), group.begin(), group.end());
    }
  }
  return sample;
}

// Rounds a run of rows together, so that passing their errors on is a matrix product.
class CompensatedRows {
 public:
  CompensatedRows(const Codebook& codebook, const Metric* metric, QuantizedMatrix& result)
      : codebook_(codebook), metric_(metric), result_(result), width_(result.columns), columns_(width_) {
    std::iota(columns_.begin(), columns_.end(), 0);
    if (metric != nullptr) columns_ = metric->columns;
  }

  void round(int first_row, std::span<const float> values) {
    first_row_ = first_row;
    const int64_t rows = std::ssize(values) / width_;
    wanted_.resize(values.size());
    for (int64_t row = 0; row < rows; ++row) normalise(row, values.subspan(row * width_, width_));
    targets_ = wanted_;
    std::vector<float> errors(rows * kBlockSize);
    for (int64_t end = width_; end > 0;) {
      const int64_t size = std::ssize(group_of(values.first(width_), columns_[end - 1] / kBlockSize));
      const int64_t begin = end - size;
      for (int64_t row = 0; row < rows; ++row) round_group(row, begin, std::span(errors).subspan(row * size, size));
      if (metric_ != nullptr && begin > 0) {
        matmul({errors.data(), rows, size}, {&metric_->factor[begin * width_], size, begin, width_}, targets_.data(),
               width_, nullptr, 1, 1);
      }
      end = begin;
    }
  }

 private:
  // Chooses the row's factor, and puts its weights in those units and in the metric's order.
  void normalise(int64_t row, std::span<const float> values) {
    float largest = 0;
    for (int group = 0; group < result_.groups(); ++group) {
      const auto members = group_of(values, group);
      largest =
          std::max(largest, std::min(codebook_.covering_scale(members, 1), codebook_.covering_scale(members, -1)));
    }
    const double factor = to_real(result_.factors[first_row_ + row] = encode_factor(largest / kLargestScale));
    const float per_unit = factor == 0 ? 0 : static_cast<float>(1 / factor);
    for (int64_t place = 0; place < width_; ++place) wanted_[row * width_ + place] = values[columns_[place]] * per_unit;
  }

  void round_group(int64_t row, int64_t begin, std::span<float> errors) {
    const float* wanted = &wanted_[row * width_ + begin];
    const std::span<float> targets(&targets_[row * width_ + begin], errors.size());
    GroupMetric metric;
    if (metric_ != nullptr) {
      metric = {&metric_->factor[begin * (width_ + 1)], width_};
      // Moves the targets to where the group would best lie if it needed no rounding. Its scale should suit that.
      for (size_t i = targets.size(); i-- > 0;) {
        const float error = wanted[i] - targets[i];
        for (size_t j = 0; j < i; ++j) targets[j] += error * metric.row(i)[j];
      }
    }
    const RoundedGroup rounded = codebook_.round(targets, metric);
    const int64_t stored_row = first_row_ + row;
    result_.scales[stored_row * result_.groups() + columns_[begin] / kBlockSize] = static_cast<int8_t>(rounded.scale);
    for (size_t i = 0; i < errors.size(); ++i) {
      result_.codes[stored_row * width_ + columns_[begin + i]] = rounded.codes[i];
      errors[i] = wanted[i] - static_cast<float>(rounded.scale) * codebook_.level(rounded.codes[i]);
    }
  }

  const Codebook& codebook_;
  const Metric* metric_;
  QuantizedMatrix& result_;
  int64_t width_;
  std::vector<int> columns_;
  int64_t first_row_ = 0;
  std::vector<float> wanted_, targets_;  // [row][place]: the weights, and the same plus the errors passed on so far.
};

}  // namespace

QuantizedMatrix round_nearest(const DerivedWeights& weights, ThreadPool& pool) {
  if (auto kept = keep_grid(weights, pool)) return with_biases(weights, std::move(kept->values));
  QuantizedMatrix result = start_matrix(weights, even_levels(weights.matrix().planes));
  for_rows(weights, pool, [&](int row, std::span<const float> values) {
    for (; !values.empty(); values = values.subspan(result.columns)) {
      round_row_nearest(values.first(result.columns), row++, result);
    }
  });
  return result;
}

QuantizedMatrix round_calibrated(const DerivedWeights& weights, std::span<const Metric> metrics, ThreadPool& pool) {
  if (auto kept = keep_grid(weights, pool)) return with_biases(weights, std::move(kept->values));
  const Codebook codebook = fit_codebook(weights.matrix().planes, sample_groups(weights));
  QuantizedMatrix result = start_matrix(weights, codebook.levels());
  for_rows(weights, pool, [&](int first_row, std::span<const float> values) {
    const Metric* metric = metrics.empty() ? nullptr : &metrics[first_row / weights.matrix().rows];
    CompensatedRows(codebook, metric, result).round(first_row, values);
  });
  return result;
}

QuantizedMatrix draw_matrix(const Matrix& matrix, double size, Random& random) {
  QuantizedMatrix result(matrix);
  result.levels = even_levels(matrix.planes);
  const int levels = 1 << weight_bits(matrix.planes);
  const uint64_t mask = uint64_t{0x0101010101010101} * (levels - 1);
  for (size_t start = 0; start < result.codes.size(); start += sizeof mask) {
    const uint64_t codes = random.next() & mask;
    std::memcpy(&result.codes[start], &codes, std::min(sizeof mask, result.codes.size() - start));
  }
  for (int8_t& scale : result.scales) scale = static_cast<int8_t>(random.between(-kMaxGroupScale, kMaxGroupScale));
  const double level_square = (levels * levels + 2) / 12.0, scale_square = kMaxGroupScale * (kMaxGroupScale + 1) / 3.0;
  std::ranges::fill(result.factors, encode_factor(size / std::sqrt(level_square * scale_square)));
  for (Wide& bias : result.biases) bias = encode_wide(size * random.normal());
  return result;
}

std::vector<float> decode(const QuantizedMatrix& matrix) {
  std::vector<float> weights(matrix.codes.size());
  for (int row = 0; row < matrix.rows; ++row) {
    matrix.decode_row(row, std::span(weights).subspan(int64_t{row} * matrix.columns, matrix.columns));
  }
  return weights;
}

}  // namespace hardwire
