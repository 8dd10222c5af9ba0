#include "compiler/quantize/feedback.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace hardwire {
namespace {

constexpr float kLargestScale = 29;  // Of a row before the search, which may go a little higher.

// One side of the matrix, in the order of rounding.
struct Side {
  const Metric* metric;
  int64_t size;

  int64_t index_at(int64_t place) const { return metric == nullptr ? place : metric->columns[place]; }
  int64_t group_start(int64_t end) const {
    return metric == nullptr ? (end - 1) / kBlockSize * kBlockSize : metric->group_start(end);
  }
  // How errors from place `end` on move the targets of the group before it.
  MatrixView feedback(int64_t begin, int64_t end) const {
    return {&metric->factor[end * size + begin], size - end, end - begin, size};
  }
  GroupMetric group(int64_t begin) const {
    return metric == nullptr ? GroupMetric() : GroupMetric{&metric->factor[begin * (size + 1)], size};
  }
};

class RowRounder {
 public:
  RowRounder(const Codebook& codebook, Side columns, Side rows, int first_row, QuantizedMatrix& result)
      : codebook_(codebook), columns_(columns), rows_(rows), first_row_(first_row), result_(result) {}

  void round(std::span<const float> values) {
    const int64_t width = columns_.size;
    errors_.resize(values.size());
    for (int64_t row = 0; row < rows_.size; ++row) {
      const auto own = values.subspan(rows_.index_at(row) * width, width);
      choose_factor(row, own);
      for (int64_t place = 0; place < width; ++place) errors_[row * width + place] = own[columns_.index_at(place)];
    }
    for (int64_t end = width; end > 0; end = columns_.group_start(end)) round_columns(columns_.group_start(end), end);
  }

 private:
  void choose_factor(int64_t row, std::span<const float> values) {
    float largest = 0;
    for (size_t first = 0; first < values.size(); first += kBlockSize) {
      const auto group = values.subspan(first, std::min<size_t>(kBlockSize, values.size() - first));
      largest = std::max(largest, std::min(codebook_.covering_scale(group, 1), codebook_.covering_scale(group, -1)));
    }
    result_.factors[first_row_ + rows_.index_at(row)] = encode_factor(largest / kLargestScale);
  }

  // One group of every row.
  void round_columns(int64_t begin, int64_t end) {
    const int64_t size = end - begin, width = columns_.size;
    std::vector<float> misses(rows_.size * size);  // The group's targets, until they are rounded.
    for (int64_t row = 0; row < rows_.size; ++row)
      std::copy_n(&errors_[row * width + begin], size, &misses[row * size]);
    if (columns_.metric != nullptr && end < width) {
      matmul({&errors_[end], rows_.size, width - end, width}, columns_.feedback(begin, end), misses.data(), size,
             nullptr, 1, 1);
    }
    for (int64_t last = rows_.size; last > 0; last = rows_.group_start(last)) {
      const int64_t first = rows_.group_start(last);
      std::vector<float> ideals(&misses[first * size], &misses[last * size - 1] + 1);
      if (rows_.metric != nullptr && last < rows_.size) {
        matmul(rows_.feedback(first, last).transpose(), {&misses[last * size], rows_.size - last, size}, ideals.data(),
               size, nullptr, 1, 1);
      }
      std::vector<float> targets = ideals;
      for (int64_t row = last - first; row-- > 0;) {
        std::array<float, kBlockSize> rounded =
            round_group(first + row, begin, std::span(targets).subspan(row * size, size));
        for (int64_t i = 0; i < size; ++i) {
          misses[(first + row) * size + i] -= rounded[i];
          errors_[(first + row) * width + begin + i] -= rounded[i];
          rounded[i] -= ideals[row * size + i];
        }
        const float* shares = rows_.group(first).row(static_cast<int>(row));
        for (int64_t other = 0; shares != nullptr && other < row; ++other) {
          for (int64_t i = 0; i < size; ++i) targets[other * size + i] -= shares[other] * rounded[i];
        }
      }
    }
  }

  // Stores the group's scale and codes, and returns the weights that they stand for.
  std::array<float, kBlockSize> round_group(int64_t row, int64_t begin, std::span<float> targets) {
    const int64_t stored_row = first_row_ + rows_.index_at(row);
    const Factor encoded = result_.factors[stored_row];
    const double factor = to_real(encoded);
    const float per_unit = factor == 0 ? 0 : static_cast<float>(1 / factor);
    for (float& target : targets) target *= per_unit;
    const RoundedGroup group = codebook_.round(targets, columns_.group(begin));
    result_.scales[stored_row * result_.groups() + columns_.index_at(begin) / kBlockSize] =
        static_cast<int8_t>(group.scale);
    std::array<float, kBlockSize> weights{};
    const auto step = static_cast<float>(factor * group.scale);
    for (int64_t i = 0; i < std::ssize(targets); ++i) {
      result_.codes[stored_row * columns_.size + columns_.index_at(begin + i)] = group.codes[i];
      weights[i] = step * codebook_.level(group.codes[i]);
    }
    return weights;
  }

  const Codebook& codebook_;
  Side columns_, rows_;
  int64_t first_row_;
  QuantizedMatrix& result_;
  std::vector<float> errors_;  // [row's place][column's place]: the weights, less what they have been rounded to.
};

}  // namespace

void round_rows(const Codebook& codebook, std::span<const float> values, const Metric* inputs, const Metric* outputs,
                int first_row, QuantizedMatrix& result) {
  RowRounder(codebook, {inputs, result.columns}, {outputs, std::ssize(values) / result.columns}, first_row, result)
      .round(values);
}

}  // namespace hardwire
