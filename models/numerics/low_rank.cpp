#include "models/numerics/low_rank.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "models/numerics/fixed_point.h"
#include "models/numerics/vector_ops.h"

namespace hardwire {
namespace {

int64_t words_of(int rows, int columns) { return rows + ceil_div(int64_t{rows} * columns, 4); }

void append(const Int8Matrix& matrix, std::vector<uint32_t>& words) {
  const size_t end = words.size() + words_of(matrix.rows, matrix.columns);
  for (const Factor factor : matrix.factors)
    words.push_back(static_cast<uint16_t>(factor.multiplier) | static_cast<uint32_t>(factor.shift) << kMultiplierBits);
  const size_t first = words.size();
  words.resize(end);
  std::memcpy(&words[first], matrix.weights.data(), matrix.weights.size());
}

Int8Matrix take_matrix(std::span<const uint32_t>& words, int rows, int columns) {
  Int8Matrix matrix{rows, columns, std::vector<int8_t>(int64_t{rows} * columns), {}};
  for (const uint32_t word : words.first(rows))
    matrix.factors.push_back(
        {static_cast<int16_t>(word), static_cast<int16_t>(word >> kMultiplierBits & kMaxFactorShift)});
  std::memcpy(matrix.weights.data(), &words[rows], matrix.weights.size());
  words = words.subspan(words_of(rows, columns));
  return matrix;
}

// Adds each row's exact sum to its output, with one rounding.
int64_t accumulate(const Int8Matrix& matrix, std::span<const Block> input, std::span<Wide> output) {
  Saturator saturate;
  for (int row = 0; row < matrix.rows; ++row) {
    const int8_t* weights = &matrix.weights[int64_t{row} * matrix.columns];
    int64_t sum = 0;
    for (int first = 0; first < matrix.columns; first += kBlockSize) {
      const Block& block = input[first / kBlockSize];
      int dot = 0;
      for (int i = 0; i < std::min(kBlockSize, matrix.columns - first); ++i)
        dot += weights[first + i] * block.values[i];
      sum += int64_t{dot} << block.exponent;
    }
    output[row] = saturate.scale(sum, matrix.factors[row].multiplier, matrix.factors[row].shift, output[row]);
  }
  return saturate.count();
}

}  // namespace

Int8Matrix Int8Matrix::encode(int rows, int columns, std::span<const float> real) {
  Int8Matrix matrix{rows, columns, std::vector<int8_t>(int64_t{rows} * columns), std::vector<Factor>(rows)};
  for (size_t row = 0; row < real.size() / columns; ++row) {
    const std::span<const float> values = real.subspan(row * columns, columns);
    const float largest = std::abs(std::ranges::max(values, {}, [](float value) { return std::abs(value); }));
    const double step = to_real(matrix.factors[row] = encode_factor(largest / INT8_MAX));
    for (int column = 0; column < columns && step > 0; ++column) {
      matrix.weights[row * columns + column] =
          static_cast<int8_t>(std::clamp<double>(std::round(values[column] / step), -INT8_MAX, INT8_MAX));
    }
  }
  return matrix;
}

int64_t LowRankUpdate::words(int rank, int rows, int columns) { return words_of(rank, columns) + words_of(rows, rank); }

void LowRankUpdate::append_to(std::vector<uint32_t>& words) const {
  append(down, words);
  append(up, words);
}

LowRankUpdate LowRankUpdate::take(std::span<const uint32_t>& words, int rank, int rows, int columns) {
  return {take_matrix(words, rank, columns), take_matrix(words, rows, rank)};
}

bool LowRankUpdate::is_zero() const {
  return std::ranges::all_of(up.factors, [](Factor factor) { return factor.multiplier == 0; });
}

int64_t LowRankUpdate::project(std::span<const Block> input, std::vector<Wide>& projection) const {
  projection.assign(down.rows, 0);
  return accumulate(down, input, projection);
}

int64_t LowRankUpdate::add_to(std::span<const Wide> projection, std::span<Wide> output) const {
  std::vector<Block> blocks(block_count(up.columns));
  quantize(projection, blocks);
  return accumulate(up, blocks, output);
}

}  // namespace hardwire
