// Between real numbers and ROM constants.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/numerics/rom.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

// `real` times 2^shift, rounded.
int64_t encode(double real, int shift, int64_t limit, const char* what) {
  const double scaled = std::round(std::ldexp(real, shift));
  if (std::isnan(scaled) || std::abs(scaled) > static_cast<double>(limit)) {
    throw InputError(fmt::format("{} of {:g} does not fit the chip's format, whose limit is {:g}", what, real,
                                 std::ldexp(static_cast<double>(limit), -shift)),
                     "check the checkpoint for damaged or non-finite values");
  }
  return static_cast<int64_t>(scaled);
}

double gain_to_factor(size_t width, bool of_norm) {
  return of_norm ? std::sqrt(static_cast<double>(width)) / (1 << kGainShift) : 1;
}

}  // namespace

QuantizedMatrix::QuantizedMatrix(const Matrix& matrix)
    : rows(matrix.stacked_rows()),
      columns(matrix.columns),
      planes(matrix.planes),
      levels(planes.size()),
      codes(int64_t{rows} * columns),
      scales(int64_t{rows} * groups()),
      factors(rows),
      biases(matrix.from.bias.empty() ? 0 : rows) {}

int QuantizedMatrix::level(unsigned code) const { return sum_of_levels(planes, levels, code); }

void QuantizedMatrix::decode_row(int row, std::span<float> real) const {
  const double factor = to_real(factors[row]);
  std::array<int, 1 << kMaxWeightBits> level_of_code;
  for (unsigned code = 0; code < 1U << weight_bits(planes); ++code) level_of_code[code] = level(code);
  for (int first = 0; first < columns; first += kBlockSize) {
    const double step = factor * scales[int64_t{row} * groups() + first / kBlockSize];
    for (int column = first; column < std::min(first + kBlockSize, columns); ++column)
      real[column] = static_cast<float>(step * level_of_code[codes[int64_t{row} * columns + column]]);
  }
}

Factor encode_factor(double real) {
  if (real == 0) return {};
  int shift = kMaxFactorShift;
  if (std::isfinite(real)) shift = std::clamp(kMultiplierBits - 2 - std::ilogb(real), 0, shift);
  if (shift > 0 && std::ldexp(std::abs(real), shift) >= INT16_MAX + 0.5) --shift;
  return {static_cast<int16_t>(encode(real, shift, INT16_MAX, "a scale")), static_cast<int16_t>(shift)};
}

Wide encode_wide(double real) { return encode(real, kWideFractionBits, kWideMax, "a value"); }

QuantizedGain encode_gain(std::span<const float> gain, double epsilon, bool of_norm) {
  QuantizedGain encoded;
  for (const float channel : gain)
    encoded.factors.push_back(encode_factor(channel * gain_to_factor(gain.size(), of_norm)));
  encoded.epsilon = encode(epsilon * static_cast<double>(gain.size()), 2 * kWideFractionBits,
                           (int64_t{1} << kEpsilonBits) - 1, "a norm's epsilon times its width");
  return encoded;
}

double to_real(Factor factor) { return std::ldexp(factor.multiplier, -factor.shift); }

std::vector<float> decode_gain(const QuantizedGain& gain, bool of_norm) {
  std::vector<float> real;
  real.reserve(gain.factors.size());
  for (const Factor factor : gain.factors) {
    real.push_back(static_cast<float>(to_real(factor) / gain_to_factor(gain.factors.size(), of_norm)));
  }
  return real;
}

int sum_of_levels(std::span<const int> planes, std::span<const Levels> levels, unsigned code) {
  int sum = 0;
  for (size_t plane = 0; plane < planes.size(); ++plane) {
    sum += levels[plane][code & ((1U << planes[plane]) - 1)];
    code >>= planes[plane];
  }
  return sum;
}

std::pair<int, int> level_range(std::span<const int> planes, std::span<const Levels> levels) {
  int lowest = 0, highest = 0;
  for (size_t plane = 0; plane < planes.size(); ++plane) {
    const auto [low, high] = std::ranges::minmax(std::span(levels[plane]).first(1 << planes[plane]));
    lowest += low;
    highest += high;
  }
  return {lowest, highest};
}

}  // namespace hardwire
