#include "compiler/interpret/derive.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <string>

namespace hardwire {
namespace {

std::vector<float> read_transformed(const Checkpoint& checkpoint, const std::string& tensor, Transform transform) {
  std::vector<float> values = checkpoint.read(tensor);
  const double mean = std::reduce(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  for (float& value : values) {
    switch (transform) {
      case Transform::kNone: break;
      case Transform::kPlusOne: value += 1; break;
      case Transform::kExp: value = std::exp(value); break;
      case Transform::kCentered: value = static_cast<float>(value - mean); break;
    }
  }
  return values;
}

// Where one copy of a matrix, or of its bias, lies.
struct Slab {
  std::string tensor;
  int64_t first_row = 0;
};

Slab slab_of(const Checkpoint& checkpoint, const std::string& tensor, int copy, int copies) {
  if (is_numbered(tensor)) return {numbered(tensor, copy)};
  return {tensor, checkpoint.rows_of(tensor) / copies * copy};
}

}  // namespace

std::vector<float> derive_gain(const Checkpoint& checkpoint, const Gain& gain, const Balance& balance) {
  const Derivation& from = gain.from;
  std::vector<float> values(gain.width), stored;
  if (!from.tensor.empty()) stored = read_transformed(checkpoint, from.tensor, from.transform);
  for (int i = 0; i < gain.width; ++i) {
    const double value = stored.empty() ? 1 : stored.at(from.first_column + from.pattern.place_of(i));
    values[i] = static_cast<float>(value * from.scale * from.pattern.scale_of(i));
  }
  balance.of(gain.name).apply_to_inputs(values, gain.width);
  return values;
}

std::vector<float> read_input_gain(const Checkpoint& checkpoint, const Matrix& matrix) {
  if (matrix.from.input_gain.empty()) return {};
  std::vector<float> gain = read_transformed(checkpoint, matrix.from.input_gain, matrix.from.transform);
  gain.resize(matrix.columns);
  return gain;
}

DerivedWeights::DerivedWeights(const Checkpoint& checkpoint, const Matrix& matrix, const Balance& balance)
    : checkpoint_(checkpoint),
      matrix_(matrix),
      rebalance_(balance.of(matrix.name)),
      column_factors_(read_input_gain(checkpoint, matrix)),
      whole_(matrix.from.transposed || matrix.from.rotate_outputs || rebalance_.row_head > 0 ? matrix.copies : 0) {
  const Derivation& from = matrix.from;
  if (from.scale != 1) column_factors_.resize(matrix.columns, 1);
  for (float& factor : column_factors_) factor = static_cast<float>(factor * from.scale);
  if (from.rotate_inputs) input_rotation_.emplace(matrix.columns);
}

std::vector<float> DerivedWeights::bias() const {
  const Derivation& from = matrix_.from;
  std::vector<float> bias;
  for (int copy = 0; copy < matrix_.copies && !from.bias.empty(); ++copy) {
    const Slab slab = slab_of(checkpoint_, from.bias, copy, matrix_.copies);
    std::vector<float> stored(checkpoint_.columns_of(slab.tensor));
    checkpoint_.read_rows(slab.tensor, slab.first_row, 1, stored.data());
    for (int row = 0; row < matrix_.rows; ++row) {
      const float value = stored.at(from.own_bias ? row : from.first_row + from.pattern.place_of(row));
      bias.push_back(static_cast<float>(value * from.scale * from.pattern.scale_of(row)));
    }
  }
  if (from.rotate_outputs) Rotation(matrix_.rows).apply(bias);
  for (size_t row = 0; row < rebalance_.bias_shift.size(); ++row) bias[row] += rebalance_.bias_shift[row];
  rebalance_.apply_to_outputs(bias, 1);
  return bias;
}

void DerivedWeights::read_rows(int first, std::span<float> out) const {
  const int64_t columns = matrix_.columns;
  while (!out.empty()) {
    const int copy = first / matrix_.rows, row = first % matrix_.rows;
    const std::span<float> own = out.first(std::min<size_t>(out.size(), (matrix_.rows - row) * columns));
    if (whole_.empty()) {
      read_unmixed(copy, row, own);
      rebalance_.apply_to_outputs(own, matrix_.columns, first);
    } else {
      std::copy_n(whole_copy(copy).begin() + row * columns, own.size(), own.begin());
    }
    first += matrix_.rows - row;
    out = out.subspan(own.size());
  }
}

std::vector<float> DerivedWeights::rows(int first, int count) const {
  std::vector<float> values(int64_t{count} * matrix_.columns);
  read_rows(first, values);
  return values;
}

const std::vector<float>& DerivedWeights::whole_copy(int copy) const {
  WholeCopy& whole = whole_.at(copy);
  std::call_once(whole.is_read, [&] {
    whole.values.resize(int64_t{matrix_.rows} * matrix_.columns);
    read_unmixed(copy, 0, whole.values);
    if (matrix_.from.rotate_outputs) Rotation(matrix_.rows).apply_to_columns(whole.values);
    rebalance_.apply_to_outputs(whole.values, matrix_.columns, copy * matrix_.rows);
  });
  return whole.values;
}

void DerivedWeights::read_unmixed(int copy, int first, std::span<float> out) const {
  const Derivation& from = matrix_.from;
  const int64_t columns = matrix_.columns, rows = std::ssize(out) / columns;
  const Slab slab = slab_of(checkpoint_, from.tensor, copy, matrix_.copies);
  const auto place = [&](int64_t row) { return from.first_row + from.pattern.place_of(static_cast<int>(first + row)); };
  if (from.transposed) {
    std::vector<float> stored(checkpoint_.columns_of(slab.tensor));
    for (int64_t column = 0; column < columns; ++column) {
      checkpoint_.read_rows(slab.tensor, slab.first_row + from.first_column + column, 1, stored.data());
      for (int64_t row = 0; row < rows; ++row) out[row * columns + column] = stored.at(place(row));
    }
  } else {
    for (int64_t row = 0, end = 1; row < rows; row = end++) {
      while (end < rows && place(end) == place(end - 1) + 1) ++end;
      checkpoint_.read_slice(slab.tensor, slab.first_row + place(row), from.first_column, columns,
                             out.subspan(row * columns, (end - row) * columns));
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    const std::span<float> values = out.subspan(row * columns, columns);
    for (size_t column = 0; column < column_factors_.size(); ++column) values[column] *= column_factors_[column];
    if (from.pattern.scales.empty()) continue;
    for (float& value : values) value *= static_cast<float>(from.pattern.scale_of(static_cast<int>(first + row)));
  }
  if (input_rotation_) input_rotation_->apply(out);
  rebalance_.apply_to_inputs(out, matrix_.columns, copy);
}

}  // namespace hardwire
