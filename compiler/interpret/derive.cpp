#include "compiler/interpret/derive.h"

namespace hardwire {
namespace {

std::vector<float> scaled(std::vector<float> values, double scale) {
  for (float& value : values) value = static_cast<float>(value * scale);
  return values;
}

std::vector<float> tensor_or_ones(const Checkpoint& checkpoint, const std::string& tensor, int width) {
  return tensor.empty() ? std::vector<float>(width, 1) : checkpoint.read(tensor);
}

}  // namespace

DerivedWeights::DerivedWeights(const Checkpoint& checkpoint, const Matrix& matrix)
    : checkpoint_(checkpoint),
      matrix_(matrix),
      column_factors_(scaled(tensor_or_ones(checkpoint, matrix.from.input_gain, matrix.columns), matrix.from.scale)),
      input_rotation_(matrix.columns) {
  if (!matrix.from.rotate_outputs) return;
  mixed_ = read_rows(0, matrix.rows);
  Rotation(matrix.rows).apply_to_columns(mixed_);
}

std::vector<float> DerivedWeights::rows(int first, int count) const {
  if (mixed_.empty()) return read_rows(first, count);
  const auto begin = mixed_.begin() + int64_t{first} * matrix_.columns;
  return {begin, begin + int64_t{count} * matrix_.columns};
}

std::vector<float> DerivedWeights::read_rows(int first, int count) const {
  const size_t columns = matrix_.columns;
  std::vector<float> values(count * columns);
  checkpoint_.read_rows(matrix_.from.tensor, first, count, values.data());
  for (size_t start = 0; start < values.size(); start += columns) {
    for (size_t column = 0; column < columns; ++column) values[start + column] *= column_factors_[column];
  }
  if (matrix_.from.rotate_inputs) input_rotation_.apply(values);
  return values;
}

std::vector<float> DerivedWeights::bias() const {
  std::vector<float> bias = scaled(checkpoint_.read(matrix_.from.bias), matrix_.from.scale);
  if (matrix_.from.rotate_outputs) Rotation(matrix_.rows).apply(bias);
  return bias;
}

std::vector<float> derive_gain(const Checkpoint& checkpoint, const Gain& gain) {
  return scaled(tensor_or_ones(checkpoint, gain.from.tensor, gain.width), gain.from.scale);
}

}  // namespace hardwire
