#include "compiler/interpret/derive.h"

#include <algorithm>
#include <cstdint>
#include <string>

namespace hardwire {
namespace {

// Part of a one-dimensional tensor, times `scale`. Without a tensor, the values are ones.
std::vector<float> read_scaled(const Checkpoint& checkpoint, const std::string& tensor, int first, int width,
                               double scale) {
  std::vector<float> values(width, 1);
  if (!tensor.empty()) checkpoint.read_slice(tensor, 0, first, width, values);
  for (float& value : values) value = static_cast<float>(value * scale);
  return values;
}

}  // namespace

std::vector<float> derive_gain(const Checkpoint& checkpoint, const Gain& gain) {
  return read_scaled(checkpoint, gain.from.tensor, gain.from.first_column, gain.width, gain.from.scale);
}

std::vector<float> derive_bias(const Checkpoint& checkpoint, const Matrix& matrix) {
  const Derivation& from = matrix.from;
  if (from.bias.empty()) return {};
  std::vector<float> bias = read_scaled(checkpoint, from.bias, from.first_row, matrix.rows, from.scale);
  if (from.rotate_outputs) Rotation(matrix.rows).apply(bias);
  return bias;
}

std::vector<float> read_input_gain(const Checkpoint& checkpoint, const Matrix& matrix) {
  if (matrix.from.input_gain.empty()) return {};
  return read_scaled(checkpoint, matrix.from.input_gain, 0, matrix.columns, 1);
}

DerivedWeights::DerivedWeights(const Checkpoint& checkpoint, const Matrix& matrix)
    : checkpoint_(checkpoint), matrix_(matrix) {
  const Derivation& from = matrix.from;
  if (!from.input_gain.empty() || from.scale != 1) {
    column_factors_ = read_scaled(checkpoint, from.input_gain, 0, matrix.columns, from.scale);
  }
  if (from.rotate_inputs) input_rotation_.emplace(matrix.columns);
  if (!from.rotate_outputs) return;
  mixed_.resize(int64_t{matrix.rows} * matrix.columns);
  read_unmixed(0, mixed_);
  Rotation(matrix.rows).apply_to_columns(mixed_);
}

void DerivedWeights::read_rows(int first, std::span<float> out) const {
  if (mixed_.empty()) return read_unmixed(first, out);
  std::copy_n(mixed_.begin() + int64_t{first} * matrix_.columns, out.size(), out.begin());
}

std::vector<float> DerivedWeights::rows(int first, int count) const {
  std::vector<float> values(int64_t{count} * matrix_.columns);
  read_rows(first, values);
  return values;
}

void DerivedWeights::read_unmixed(int first, std::span<float> out) const {
  const Derivation& from = matrix_.from;
  checkpoint_.read_slice(from.tensor, from.first_row + first, from.first_column, matrix_.columns, out);
  for (size_t start = 0; start < out.size(); start += matrix_.columns) {
    for (size_t column = 0; column < column_factors_.size(); ++column) out[start + column] *= column_factors_[column];
  }
  if (input_rotation_) input_rotation_->apply(out);
}

}  // namespace hardwire
