#include "compiler/quantize/codebook.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace hardwire {
namespace {

constexpr int kScalesPerSign = 8, kScales = 2 * kScalesPerSign;
template <typename T>
using PerScale = std::array<T, kScales>;

constexpr auto kIdentity = [] {
  std::array<float, kBlockSize * kBlockSize> matrix{};
  for (int i = 0; i < kBlockSize; ++i) matrix[i * (kBlockSize + 1)] = 1;
  return matrix;
}();

}  // namespace

std::vector<Levels> even_levels(const std::vector<int>& planes) {
  std::vector<Levels> levels(planes.size());
  int step = 1;
  for (size_t plane = 0; plane < planes.size(); ++plane) {
    const int codes = 1 << planes[plane];
    const int zero = plane + 1 == planes.size() ? codes / 2 : 0;
    for (int code = 0; code < codes; ++code) levels[plane][code] = static_cast<int8_t>((code - zero) * step);
    step *= codes;
  }
  return levels;
}

GroupMetric::GroupMetric() : GroupMetric(kIdentity.data(), kBlockSize) {}

Codebook::Codebook(const std::vector<int>& planes, std::vector<Levels> levels)
    : levels_(std::move(levels)), bits_(weight_bits(planes)) {
  QuantizedMatrix decoder;
  decoder.planes = planes;
  decoder.levels = levels_;
  const std::span<float> sums = std::span(level_of_code_).first(1 << bits_);
  for (size_t code = 0; code < sums.size(); ++code) sums[code] = static_cast<float>(decoder.level(code));
  lowest_ = std::min(std::ranges::min(sums), -1.0F);
  highest_ = std::max(std::ranges::max(sums), 1.0F);
  for (int bin = 0; bin < kBins; ++bin) {
    const float middle = (static_cast<float>(bin) + 0.5F - kBins / 2.0F) / 2;
    const auto nearest = std::ranges::min_element(sums, {}, [&](float sum) { return std::abs(sum - middle); });
    code_of_bin_[bin] = static_cast<uint8_t>(nearest - sums.begin());
    level_of_bin_[bin] = *nearest;
  }
}

float Codebook::covering_scale(std::span<const float> values, int sign) const {
  float least = 0, most = 0;
  for (const float value : values) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  return sign > 0 ? std::max(least / lowest_, most / highest_) : std::max(-most / lowest_, -least / highest_);
}

RoundedGroup Codebook::round(std::span<const float> values, const GroupMetric& metric) const {
  // The fewer the levels, the more it pays to clip a group's extremes.
  const float smallest_share = 1 - std::min(0.3F, 2.0F / static_cast<float>(1 << bits_));
  PerScale<float> scales, bins_per_unit, costs{};
  for (const int sign : {1, -1}) {
    const float covering = covering_scale(values, sign);
    const float step = std::max(1.0F, covering / 20);
    const auto limit = static_cast<float>(sign > 0 ? kMaxGroupScale : -kMinGroupScale);
    const float first = std::max(1.0F, std::min(covering * smallest_share, limit - step * (kScalesPerSign - 1)));
    for (int i = 0; i < kScalesPerSign; ++i) {
      const auto magnitude = std::lround(std::min(first + step * static_cast<float>(i), limit));
      scales[(sign > 0 ? 0 : kScalesPerSign) + i] = static_cast<float>(sign * magnitude);
    }
  }
  for (int s = 0; s < kScales; ++s) bins_per_unit[s] = 2 / scales[s];

  // Each loop over the scales is one the compiler can vectorise.
  std::array<PerScale<float>, kBlockSize> targets;
  std::array<PerScale<int>, kBlockSize> bins;
  for (size_t i = 0; i < values.size(); ++i) targets[i].fill(values[i]);
  for (size_t i = values.size(); i-- > 0;) {
    PerScale<float> errors;
    for (int s = 0; s < kScales; ++s) {
      const float bin = targets[i][s] * bins_per_unit[s] + kBins / 2.0F;
      bins[i][s] = std::clamp(static_cast<int>(bin), 0, kBins - 1);
    }
    for (int s = 0; s < kScales; ++s) errors[s] = level_of_bin_[bins[i][s]];
    const float* feedback = metric.row(i);
    const float value = values[i], weight = feedback[i];
    for (int s = 0; s < kScales; ++s) {
      const float rounded = errors[s] * scales[s], miss = targets[i][s] - rounded;
      costs[s] += weight * miss * miss;
      errors[s] = value - rounded;
    }
    if (metric.factor == kIdentity.data()) continue;
    for (size_t j = 0; j < i; ++j) {
      const float share = feedback[j];
#pragma GCC unroll 4
      for (int s = 0; s < kScales; ++s) targets[j][s] += errors[s] * share;
    }
  }

  const auto best = std::ranges::min_element(costs) - costs.begin();
  RoundedGroup group{.scale = static_cast<int>(scales[best]), .cost = costs[best]};
  for (size_t i = 0; i < values.size(); ++i) group.codes[i] = code_of_bin_[bins[i][best]];
  return group;
}

}  // namespace hardwire
