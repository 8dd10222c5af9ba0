// The kernels in plain C++: the twins that the others must match.
#include <algorithm>
#include <vector>

#include "models/numerics/fixed_point.h"
#include "models/numerics/kernels.h"
#include "models/numerics/tables.h"

namespace hardwire::portable {

void multiply_panel(const PackedMatrix& matrix, int panel, const Operand* operands, std::span<PanelSums> sums) {
  std::array<int16_t, 1 << kMaxWeightBits> levels{};
  for (int code = 0; code < 1 << weight_bits(matrix.planes); ++code) {
    levels[code] = static_cast<int16_t>(sum_of_levels(matrix.planes, matrix.levels, code));
  }
  for (int group = 0; group < block_count(matrix.columns); ++group, operands += sums.size()) {
    for (int row = panel * kPanelRows; row < (panel + 1) * kPanelRows; ++row) {
      std::array<int16_t, kBlockSize> weights{};
      std::ranges::transform(unpack_codes(matrix, row, group), weights.begin(), [&](int code) { return levels[code]; });
      const int64_t scale = matrix.scales[scale_index(matrix.columns, row, group)];
      for (size_t token = 0; token < sums.size(); ++token) {
        int dot = 0;
        for (int i = 0; i < kBlockSize; ++i) dot += weights[i] * operands[token].values[i];
        sums[token].of_row(row % kPanelRows) += dot * scale * operands[token].power;
      }
    }
  }
}

SoftmaxSums weigh_values(const HeadQuery& query, std::span<const KvRun> context, std::span<int64_t> numerators) {
  Saturator saturate(INT32_MAX);
  std::vector<int32_t> scores;
  int top = INT32_MIN, value_top = INT32_MIN;
  for (const auto& [tile, first, end] : context) {
    for (int slot = first; slot < end; ++slot) {
      int64_t dot = 0;
      for (int i = 0; i < tile->head_dim; ++i) dot += query.values[i] * tile->keys[KvTile::key_index(slot, i)];
      scores.push_back(static_cast<int32_t>(saturate.scale(dot, 1, query.score_shift() - tile->key_exponents[slot])));
      if (query.cap != nullptr) scores.back() = static_cast<int32_t>((*query.cap)(scores.back()));
      top = std::max(top, exp_whole(scores.back()));
      value_top = std::max(value_top, exp_whole(scores.back()) + tile->value_exponents[slot]);
    }
  }
  SoftmaxSums sums{.exponent = value_top - top, .saturated_scores = saturate.count(), .top = top};
  auto score = scores.begin();
  for (const auto& [tile, first, end] : context) {
    for (int slot = first; slot < end; ++slot, ++score) {
      sums.denominator += exp_term(*score, top);
      const int weight = round_shift(exp_mantissa(*score), value_top - exp_whole(*score) - tile->value_exponents[slot]);
      for (int i = 0; i < tile->head_dim; ++i) numerators[i] += weight * tile->values[tile->value_index(slot, i)];
    }
  }
  return sums;
}

}  // namespace hardwire::portable
