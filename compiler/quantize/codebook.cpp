#include "compiler/quantize/codebook.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "compiler/quantize/group_search.h"

namespace hardwire {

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

Codebook::Codebook(const std::vector<int>& planes, std::vector<Levels> levels, bool trellis)
    : levels_(std::move(levels)), bits_(stored_bits(planes, trellis)), ladders_(trellis ? 4 : 1) {
  const std::span<float> sums = std::span(level_of_code_).first(1 << weight_bits(planes));
  for (size_t code = 0; code < sums.size(); ++code) {
    const int level = sum_of_levels(planes, levels_, code);
    sums[code] = static_cast<float>(level);
    Ladder& ladder = ladders_[code % ladders_.size()];
    ladder.levels[ladder.size++] = sums[code];
    ladder.codes[level + Ladder::kSize / 2] = static_cast<uint8_t>(code);
  }
  lowest_ = std::min(std::ranges::min(sums), -1.0F);
  highest_ = std::max(std::ranges::max(sums), 1.0F);
  for (Ladder& ladder : ladders_) {
    std::sort(ladder.levels, ladder.levels + ladder.size);
    for (int rung = 1; rung < ladder.size; ++rung)
      ladder.bounds[rung] = (ladder.levels[rung - 1] + ladder.levels[rung]) / 2;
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
  constexpr int kScalesPerSign = GroupSearch::kScales / 2;
  GroupSearch search{ladders_.data(), ladders_.size() > 1, values.data(), static_cast<int>(values.size()), metric};
  for (const int sign : {1, -1}) {
    const float covering = covering_scale(values, sign);
    const float step = std::max(1.0F, covering / 20);
    const auto limit = static_cast<float>(sign > 0 ? kMaxGroupScale : -kMinGroupScale);
    const float first = std::max(1.0F, std::min(covering * smallest_share, limit - step * (kScalesPerSign - 1)));
    for (int i = 0; i < kScalesPerSign; ++i) {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is positive.
      const auto magnitude = static_cast<int>(std::min(first + step * static_cast<float>(i), limit) + 0.5F);
      search.scales[(sign > 0 ? 0 : kScalesPerSign) + i] = static_cast<float>(sign * magnitude);
    }
  }
  static const auto kKernel = widest_kernel(search_group, search_group_avx2, search_group_avx512);
  return kKernel(search);
}

}  // namespace hardwire
