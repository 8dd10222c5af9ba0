#include "compiler/quantize/exact_grid.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <climits>
#include <cmath>
#include <span>

#include "compiler/quantize/error_context.h"
#include "models/support/progress.h"

namespace hardwire {
namespace {

constexpr int kRowsAtOnce = 64;
constexpr int kLargestLevel = 12;                // A level is an E2M1 number times two.
constexpr int kScaleSpan = kGroupScaleBits - 1;  // Group scales are 1, 2, 4, 8, 16 and -32.

// Empty if the planes cannot hold the levels. On 3-bit lanes, a second plane adds 4 or nothing to the first.
std::vector<Levels> grid_levels(const std::vector<int>& planes) {
  if (weight_bits(planes) < kGridBits || planes[0] < 3) return {};
  std::vector<Levels> levels(planes.size());
  if (planes[0] >= 4) {
    levels[0] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
  } else {
    levels[0] = {0, 2, 8, -1, -3, -4, -6, -12};
    levels[1] = {0, 4};
  }
  return levels;
}

// The powers of two by which levels can be multiplied to give a group. A group of zeros keeps the defaults.
struct Exponents {
  int least = INT_MIN, most = INT_MAX;
};

// Empty unless each value is `unit` times a level times one power of two. The margin allows for a constant that was
// folded into the weights in float.
std::optional<Exponents> exponents_of(std::span<const float> group, double unit) {
  constexpr uint64_t kMargin = uint64_t{1} << 31, kHalf = uint64_t{1} << 51, kOtherFractionBits = kHalf - 2 * kMargin;
  Exponents found;
  uint64_t stray_bits = 0;
  const double per_unit = 1 / unit;
  for (const float value : group) {
    if (value == 0) continue;
    const uint64_t bits = std::bit_cast<uint64_t>(std::abs(value * per_unit)) + kMargin;
    const int binade = static_cast<int>(bits >> 52) - 1023;
    stray_bits |= bits & kOtherFractionBits;
    found.least = std::max(found.least, binade - 3);                            // As the level 8 or 12.
    found.most = std::min(found.most, binade - ((bits & kHalf) != 0 ? 1 : 0));  // As the level 3 or 1.
  }
  return stray_bits == 0 && found.least <= found.most ? std::optional(found) : std::nullopt;
}

struct RowGrid {
  double unit = 0;
  std::vector<Exponents> groups;
};

// The row's largest value is a power of two, or one and a half times that, in the row's unit.
std::optional<RowGrid> grid_of(std::span<const float> row) {
  float largest = 0;
  for (const float value : row) largest = std::max(largest, std::abs(value));
  const auto groups = static_cast<size_t>(block_count(static_cast<int>(row.size())));
  if (largest == 0) return RowGrid{0, std::vector<Exponents>(groups)};
  for (const double level : {1.0, 1.5}) {
    RowGrid grid{largest / level};
    for (size_t start = 0; start < row.size(); start += kBlockSize) {
      const auto group = exponents_of(row.subspan(start, std::min<size_t>(kBlockSize, row.size() - start)), grid.unit);
      if (!group) break;
      grid.groups.push_back(*group);
    }
    if (grid.groups.size() == groups) return grid;
  }
  return std::nullopt;
}

// Calls body(row, values, grid) for each row, until one is off the grid. Returns whether the matrix lies on the grid,
// which one of nothing but zeros does not.
template <typename Body>
bool for_grid_rows(const DerivedWeights& weights, ThreadPool& pool, const Body& body) {
  const Matrix& matrix = weights.matrix();
  std::atomic<bool> is_off = false, has_values = false;
  pool.parallel_for(ceil_div(matrix.stacked_rows(), kRowsAtOnce), [&](int64_t run) {
    if (is_off) return;
    const auto first = static_cast<int>(run * kRowsAtOnce);
    const int count = std::min(kRowsAtOnce, matrix.stacked_rows() - first);
    const std::vector<float> values = weights.rows(first, count);
    for (int row = 0; row < count && !is_off; ++row) {
      const auto own = std::span(values).subspan(int64_t{row} * matrix.columns, matrix.columns);
      const std::optional<RowGrid> grid = grid_of(own);
      if (!grid) is_off = true;
      if (!grid || grid->unit == 0) continue;
      has_values = true;
      body(first + row, own, *grid);
    }
  });
  return has_values && !is_off;
}

bool starts_on_grid(const DerivedWeights& weights) { return grid_of(weights.rows(0, 1)).has_value(); }

// The row's largest group takes the largest scale, which leaves the most room for the others.
struct RowScale {
  explicit RowScale(const RowGrid& grid)
      : exponent(std::ranges::max(grid.groups, {}, &Exponents::least).least - kScaleSpan) {
    const double wanted = std::ldexp(grid.unit, exponent);
    factor = encode_factor(wanted);
    const bool underflows = std::abs(to_real(factor) - wanted) > std::ldexp(wanted, 2 - kMultiplierBits);
    is_exact = !underflows && std::ranges::min(grid.groups, {}, &Exponents::most).most >= exponent;
  }

  int exponent;  // Of a group whose scale is 1.
  Factor factor;
  bool is_exact;
};

using Codes = std::array<uint8_t, 2 * kLargestLevel + 1>;  // Of the nearest level to each whole number.

Codes nearest_codes(const QuantizedMatrix& matrix) {
  Codes codes{};
  for (int level = -kLargestLevel; level <= kLargestLevel; ++level) {
    uint8_t& best = codes[level + kLargestLevel];
    for (uint8_t code = 0; code < 1 << kGridBits; ++code) {
      if (std::abs(matrix.level(code) - level) < std::abs(matrix.level(best) - level)) best = code;
    }
  }
  return codes;
}

// Returns whether the row is exact. A group that is too small for the scale 1 is rounded to whole levels at that scale.
bool encode_row(int64_t row, std::span<const float> values, const RowGrid& grid, const Codes& codes,
                QuantizedMatrix& result) {
  const RowScale row_scale(grid);
  const double factor = to_real(result.factors[row] = row_scale.factor);
  for (int group = 0; group < result.groups() && factor != 0; ++group) {
    const int magnitude = 1 << (std::max(grid.groups[group].least, row_scale.exponent) - row_scale.exponent);
    const int scale = magnitude > kMaxGroupScale ? -magnitude : magnitude;
    result.scales[row * result.groups() + group] = static_cast<int8_t>(scale);
    const double per_level = 1 / (factor * scale);
    for (int column = group * kBlockSize; column < std::min((group + 1) * kBlockSize, result.columns); ++column) {
      const double place = std::clamp(values[column] * per_level + kLargestLevel + 0.5, 0.0, 2.0 * kLargestLevel);
      result.codes[row * result.columns + column] = codes[static_cast<size_t>(place)];
    }
  }
  return row_scale.is_exact;
}

}  // namespace

bool seems_on_grid(const DerivedWeights& weights) {
  constexpr int kRows = 8;
  bool has_weights = false;
  for (int64_t i = 0; i < kRows; ++i) {
    const std::vector<float> row = weights.rows(static_cast<int>(i * weights.matrix().rows / kRows), 1);
    if (!grid_of(row)) return false;
    has_weights |= std::ranges::any_of(row, [](float weight) { return weight != 0; });
  }
  return has_weights;
}

std::optional<GridMatrix> keep_grid(const DerivedWeights& weights, ThreadPool& pool) {
  const Matrix& matrix = weights.matrix();
  std::vector<Levels> levels = grid_levels(matrix.planes);
  if (matrix.trellis || levels.empty() || !starts_on_grid(weights)) return std::nullopt;
  QuantizedMatrix result(matrix);
  result.levels = std::move(levels);
  const Codes codes = nearest_codes(result);
  std::atomic<int64_t> inexact_rows = 0;
  const bool is_on_grid =
      for_grid_rows(weights, pool, [&](int row, std::span<const float> values, const RowGrid& grid) {
        if (!with_error_context(matrix.from.tensor, [&] { return encode_row(row, values, grid, codes, result); }))
          ++inexact_rows;
      });
  return is_on_grid ? std::optional(GridMatrix{std::move(result), inexact_rows}) : std::nullopt;
}

GridSurvey survey_grids(const Checkpoint& checkpoint, const Program& program, ThreadPool& pool) {
  GridSurvey survey;
  Progress progress("checking what was kept exactly", std::ssize(program.matrices));
  for (const Matrix& matrix : program.matrices) {
    progress.advance();
    Matrix as_stored = matrix;
    as_stored.from.input_gain.clear();
    as_stored.from.rotate_inputs = as_stored.from.rotate_outputs = false;
    const DerivedWeights stored(checkpoint, as_stored);
    if (!starts_on_grid(stored)) continue;
    if (const std::optional<GridMatrix> kept = keep_grid({checkpoint, matrix}, pool)) {
      ++survey.kept_matrices;
      survey.kept_weights += matrix.weights();
      survey.kept_rows += matrix.stacked_rows();
      survey.inexact_rows += kept->inexact_rows;
    } else if (for_grid_rows(stored, pool, [](int, std::span<const float>, const RowGrid&) {})) {
      ++survey.lost_matrices;
    }
  }
  return survey;
}

}  // namespace hardwire
