#include "compiler/interpret/rotation.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/support/random.h"

namespace hardwire {
namespace {

// Transforms each run of `size` elements, where an element is `run` consecutive values.
void hadamard(std::span<float> values, size_t size, size_t run) {
  size_t half = run;
  if (run == 1 && size >= 4) {  // The first two levels are too short for vector loops.
    for (size_t i = 0; i < values.size(); i += 4) {
      const float a = values[i] + values[i + 1], b = values[i] - values[i + 1];
      const float c = values[i + 2] + values[i + 3], d = values[i + 2] - values[i + 3];
      std::ranges::copy(std::array{a + c, b + d, a - c, b - d}, &values[i]);
    }
    half = 4;
  }
  for (; half < size * run; half *= 2) {
    for (size_t start = 0; start < values.size(); start += 2 * half) {
      for (size_t i = start; i < start + half; ++i) {
        const float low = values[i], high = values[i + half];
        values[i] = low + high;
        values[i + half] = low - high;
      }
    }
  }
}

void multiply_each(std::span<float> row, const std::vector<float>& factors) {
  for (size_t i = 0; i < row.size(); ++i) row[i] *= factors[i];
}

}  // namespace

Rotation::Rotation(int width) : size_(width & -width), signs_(width) {
  Random random(0);
  const float magnitude = 1 / std::sqrt(static_cast<float>(size_));
  for (float& sign : signs_) sign = random.between(0, 1) == 0 ? magnitude : -magnitude;
}

void Rotation::apply(std::span<float> rows) const {
  for (size_t start = 0; start < rows.size(); start += signs_.size()) {
    const std::span<float> row = rows.subspan(start, signs_.size());
    multiply_each(row, signs_);
    hadamard(row, size_, 1);
  }
}

void Rotation::undo(std::span<float> rows) const {
  for (size_t start = 0; start < rows.size(); start += signs_.size()) {
    const std::span<float> row = rows.subspan(start, signs_.size());
    hadamard(row, size_, 1);
    multiply_each(row, signs_);
  }
}

void Rotation::apply_to_columns(std::span<float> matrix) const {
  const size_t columns = matrix.size() / signs_.size();
  for (size_t row = 0; row < signs_.size(); ++row) {
    for (float& value : matrix.subspan(row * columns, columns)) value *= signs_[row];
  }
  hadamard(matrix, size_, columns);
}

}  // namespace hardwire
