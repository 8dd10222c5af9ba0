#include "compiler/quantize/rounding.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "compiler/quantize/codebook.h"
#include "compiler/quantize/error_context.h"
#include "compiler/quantize/exact_grid.h"
#include "compiler/quantize/feedback.h"
#include "models/isa/trellis.h"

namespace hardwire {
namespace {

constexpr int kLongestRun = 640;
constexpr int kSampleGroups = 256;  // To fit levels on.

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
  const int rows = weights.matrix().rows, run = rows_in_run(weights.matrix());
  const Derivation& from = weights.matrix().from;
  const std::string source = from.input_gain.empty() ? from.tensor : from.tensor + " times " + from.input_gain;
  const int64_t runs = ceil_div(rows, run);
  pool.parallel_for(runs * weights.matrix().copies, [&](int64_t item) {
    const auto within = static_cast<int>(item % runs * run), first = static_cast<int>(item / runs) * rows + within;
    const std::vector<float> values = weights.rows(first, std::min(run, rows - within));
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

}  // namespace

int rows_in_run(const Matrix& matrix) {
  return static_cast<int>(round_up(ceil_div(matrix.rows, ceil_div(matrix.rows, kLongestRun)), kBlockSize));
}

QuantizedMatrix round_nearest(const DerivedWeights& weights, ThreadPool& pool) {
  if (weights.matrix().trellis) return round_calibrated(weights, {}, pool);
  if (auto kept = keep_grid(weights, pool)) return with_biases(weights, std::move(kept->values));
  QuantizedMatrix result = start_matrix(weights, even_levels(weights.matrix().planes));
  for_rows(weights, pool, [&](int row, std::span<const float> values) {
    for (; !values.empty(); values = values.subspan(result.columns)) {
      round_row_nearest(values.first(result.columns), row++, result);
    }
  });
  return result;
}

QuantizedMatrix round_calibrated(const DerivedWeights& weights, const Metrics& metrics, ThreadPool& pool) {
  if (auto kept = keep_grid(weights, pool)) return with_biases(weights, std::move(kept->values));
  const Matrix& matrix = weights.matrix();
  const Codebook codebook = fit_codebook(matrix.planes, sample_groups(weights), matrix.trellis);
  QuantizedMatrix result = start_matrix(weights, codebook.levels());
  const int run = rows_in_run(matrix);
  for_rows(weights, pool, [&](int first_row, std::span<const float> values) {
    const int copy = first_row / matrix.rows;
    const int64_t index = copy * ceil_div(matrix.rows, run) + first_row % matrix.rows / run;
    round_rows(codebook, values, metrics.inputs.empty() ? nullptr : &metrics.inputs[copy],
               metrics.outputs.empty() ? nullptr : &metrics.outputs[index], first_row, result);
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
  for (int64_t row = 0; matrix.trellis && row < result.rows; ++row) {
    uint32_t path = 0;
    for (int column = matrix.columns; column-- > 0;) {
      uint8_t& code = result.codes[row * matrix.columns + column];
      path = (column % kBlockSize == kBlockSize - 1 ? 0 : path << 1) | (code & 1);
      code = static_cast<uint8_t>((code & ~3) | trellis_subset(path));
    }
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
