#include "models/numerics/sampler.h"

#include <algorithm>
#include <array>
#include <bit>

#include "models/numerics/fixed_point.h"
#include "models/numerics/tables.h"

namespace hardwire {

std::vector<Candidate> best_candidates(std::span<const Wide> logits, int count) {
  std::vector<Candidate> best;
  Wide bar = -kWideMax - 1;
  for (int id = 0; id < std::ssize(logits); ++id) {
    if (logits[id] <= bar) continue;
    best.insert(std::ranges::upper_bound(best, logits[id], std::greater(), &Candidate::logit), {logits[id], id});
    if (std::ssize(best) > count) best.pop_back();
    if (std::ssize(best) == count) bar = best.back().logit;
  }
  return best;
}

uint32_t random_word(uint64_t seed, int position) {
  constexpr std::array kRotations = {13, 15, 26, 6, 17, 29, 16, 24};
  const auto low = static_cast<uint32_t>(seed), high = static_cast<uint32_t>(seed >> 32);
  const std::array<uint32_t, 3> key = {low, high, low ^ high ^ 0x1bd11bda};
  uint32_t x = position + key[0], y = key[1];
  for (int round = 1; round <= 20; ++round) {
    x += y;
    y = std::rotl(y, kRotations[(round - 1) % 8]) ^ x;
    if (round % 4 == 0) {
      x += key[round / 4 % 3];
      y += key[(round / 4 + 1) % 3] + round / 4;
    }
  }
  return x;
}

int sample(std::span<const Candidate> candidates, const Sampling& sampling, int position) {
  if (sampling.inverse_temperature == 0) return candidates[0].id;
  if (sampling.top_k != 0) candidates = candidates.first(std::min<size_t>(sampling.top_k, candidates.size()));

  const int64_t slope = round_shift(sampling.inverse_temperature * kLog2E, 16);
  Saturator clamp_score(INT32_MAX);  // So low a score weighs nothing either way, so this is not counted.
  std::vector<int64_t> running_sums;
  int64_t total = 0;
  for (const Candidate& candidate : candidates) {
    const int64_t score = clamp_score.scale(candidate.logit - candidates[0].logit, slope,
                                            kWideFractionBits + Sampling::kFractionBits - kScoreFractionBits);
    running_sums.push_back(total += exp_term(static_cast<int32_t>(score), 0));
  }

  const int64_t top_p = std::min<int64_t>(sampling.top_p, 1 << Sampling::kFractionBits);
  const int64_t kept =
      *std::ranges::find_if(running_sums, [&](int64_t sum) { return sum << Sampling::kFractionBits >= top_p * total; });
  const auto draw = static_cast<int64_t>(Int128{kept} * random_word(sampling.seed, position) >> 32);
  return candidates[std::ranges::upper_bound(running_sums, draw) - running_sums.begin()].id;
}

}  // namespace hardwire
