#include "models/numerics/attention.h"

#include <algorithm>
#include <array>
#include <bit>

#include "models/numerics/fixed_point.h"
#include "models/numerics/tables.h"

namespace hardwire {
namespace {

int64_t rotate(std::span<Wide> heads, int levels, int shift, std::span<const Factor> offsets) {
  for (size_t half = 1; half < size_t{1} << levels; half *= 2) {
    for (size_t start = 0; start < heads.size(); start += 2 * half) {
      for (size_t i = start; i < start + half; ++i) {
        const Wide low = heads[i], high = heads[i + half];
        heads[i] = low + high;
        heads[i + half] = low - high;
      }
    }
  }
  Saturator saturate;
  for (size_t i = 0; i < heads.size(); ++i) {
    const Factor offset = offsets.empty() ? Factor() : offsets[i];
    heads[i] = saturate.clamp(round_shift(heads[i], shift) -
                              round_shift(Wide{offset.multiplier} << kWideFractionBits, offset.shift));
  }
  return saturate.count();
}

}  // namespace

int64_t rotate_queries(std::span<Wide> heads, int head_dim) {
  const int levels = hadamard_levels(head_dim);
  return rotate(heads, levels, levels / 2, {});
}

int64_t rotate_keys(std::span<Wide> heads, int head_dim, std::span<const Factor> offsets) {
  const int levels = hadamard_levels(head_dim);
  return rotate(heads, levels, levels - levels / 2, offsets);
}

void KvTile::store(int slot, std::span<const Wide> key, std::span<const Wide> value, int bits, bool clips) {
  std::array<int16_t, kMaxHeadDim> mantissas;
  key_exponents[slot] = share_exponent(key, bits, mantissas.data(), clips);
  for (int i = 0; i < head_dim; ++i) keys[key_index(slot, i)] = mantissas[i];
  value_exponents[slot] = share_exponent(value, bits, mantissas.data(), clips);
  for (int i = 0; i < head_dim; ++i) values[value_index(slot, i)] = mantissas[i];
}

AttentionSaturations attend(std::span<const Wide> query, std::span<const KvRun> context, int kv_bits,
                            std::span<Wide> output, const Kernels& kernels, const SoftmaxOptions& options) {
  const size_t padded = KvTile::padded(static_cast<int>(query.size()));
  std::array<int16_t, kMaxHeadDim> mantissas;
  std::array<int64_t, kMaxHeadDim> numerators;
  std::fill_n(mantissas.begin(), padded, 0);
  std::fill_n(numerators.begin(), padded, 0);
  const int exponent = share_exponent(query, kQueryBits, mantissas.data());
  const HeadQuery head{{mantissas.data(), padded}, exponent, kv_bits, options.cap ? &*options.cap : nullptr};
  SoftmaxSums sums = kernels.weigh_values(head, context, {numerators.data(), padded});
  if (options.sink) {
    const auto sink = static_cast<int32_t>(
        Saturator(INT32_MAX).scale(1 << kScoreFractionBits, options.sink->multiplier, options.sink->shift));
    const int rise = std::max(exp_whole(sink) - sums.top, 0);
    sums.denominator = round_shift(sums.denominator, rise) + exp_term(sink, sums.top + rise);
    sums.exponent -= rise;
  }

  // 1 / denominator = reciprocal / 2^(15 + length)
  const int length = static_cast<int>(std::bit_width(static_cast<uint64_t>(sums.denominator)));
  const int reciprocal = tables().reciprocal(static_cast<int>(sums.denominator >> (length - kTableFractionBits)));
  const int shift = kTableFractionBits - 1 + length - kSumGuardBits - sums.exponent;
  Saturator saturate;
  for (size_t i = 0; i < output.size(); ++i) {
    output[i] = saturate.scale(numerators[i], reciprocal, shift);
  }
  return {sums.saturated_scores, saturate.count()};
}

}  // namespace hardwire
