#include "models/numerics/experts.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "models/numerics/fixed_point.h"
#include "models/numerics/tables.h"

namespace hardwire {
namespace {

// The places of the `count` highest keys, highest first. Of equal keys, the lowest place is the highest.
std::vector<int> highest(std::span<const int64_t> keys, int count) {
  std::vector<int> places(keys.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::partial_sort(places, places.begin() + count, {},
                            [&](int place) { return std::pair(-keys[place], place); });
  places.resize(count);
  return places;
}

// A group counts by its best key, or with sigmoid scores by its best two.
void drop_other_groups(std::span<int64_t> keys, const Router& router) {
  const size_t size = keys.size() / router.groups;
  std::vector<int64_t> merits(router.groups);
  for (size_t group = 0; group < merits.size(); ++group) {
    const auto members = keys.subspan(group * size, size);
    for (const int place : highest(members, router.sigmoid && size > 1 ? 2 : 1)) merits[group] += members[place];
  }
  const std::vector<int> ranked = highest(merits, router.groups);
  for (const int group : std::span(ranked).subspan(router.kept_groups))
    std::ranges::fill(keys.subspan(group * size, size), -INT64_MAX);
}

}  // namespace

std::vector<int> choose_experts(std::span<const Wide> logits, std::span<const Factor> bias, const Router& router,
                                int active) {
  std::vector<int64_t> keys(logits.begin(), logits.end());
  if (router.sigmoid) std::ranges::transform(logits, keys.begin(), sigmoid);
  for (size_t expert = 0; expert < bias.size(); ++expert)
    keys[expert] += round_shift(int64_t{bias[expert].multiplier} << kWideFractionBits, bias[expert].shift);
  if (router.kept_groups < router.groups) drop_other_groups(keys, router);
  return highest(keys, active);
}

std::vector<int> expert_weights(std::span<const Wide> logits, std::span<const int> chosen, const Router& router) {
  std::vector<Wide> own(chosen.size());
  std::ranges::transform(chosen, own.begin(), [&](int expert) { return logits[expert]; });
  const std::span<const Wide> summed = router.normalize ? own : logits;
  const Wide best = std::ranges::max(summed);
  const auto term = [&](Wide logit) {
    if (router.sigmoid) return sigmoid(logit);
    const int shift = kWideFractionBits + kTableFractionBits - kScoreFractionBits;
    return exp_term(static_cast<int32_t>(Saturator(INT32_MAX).scale(logit - best, kLog2E, shift)), 0);
  };
  std::vector<int> weights(own.size());
  std::ranges::transform(own, weights.begin(), term);
  if (router.sigmoid && !router.normalize) return weights;

  // 1 / total = reciprocal / 2^(15 + length)
  const int64_t total = std::transform_reduce(summed.begin(), summed.end(), int64_t{0}, std::plus(), term);
  const int length = std::max(static_cast<int>(std::bit_width(static_cast<uint64_t>(total))), 1);
  const int64_t reciprocal = tables().reciprocal(static_cast<int>(total << kTableFractionBits >> length));
  for (int& weight : weights) weight = static_cast<int>(round_shift(weight * reciprocal, length - 1));
  return weights;
}

void add_expert(std::span<const Wide> output, int weight, std::span<int64_t> sums) {
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += round_shift(output[i] * weight, kTableFractionBits);
}

int64_t saturate_sums(std::span<const int64_t> sums, std::span<Wide> output) {
  Saturator saturate;
  for (size_t i = 0; i < sums.size(); ++i) output[i] = saturate.clamp(sums[i]);
  return saturate.count();
}

}  // namespace hardwire
