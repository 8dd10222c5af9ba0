// The candidates, and the draw.
#include <array>
#include <bit>

#include "tests/oracle/notation.h"

namespace hardwire::oracle {
namespace {

uint32_t threefry(uint64_t seed, int position) {
  const auto low = static_cast<uint32_t>(seed), high = static_cast<uint32_t>(seed >> 32);
  const std::array<uint32_t, 3> key = {low, high, low ^ high ^ 0x1bd11bdaU};
  const std::array rotations = {13, 15, 26, 6, 17, 29, 16, 24};
  uint32_t x = position + key[0], y = key[1];
  for (uint32_t j = 0; j < 20; ++j) {
    x += y;
    y = std::rotl(y, rotations[j % 8]) ^ x;
    if (j % 4 != 3) continue;
    const uint32_t t = (j + 1) / 4;
    x += key[t % 3];
    y += key[(t + 1) % 3] + t;
  }
  return x;
}

}  // namespace

std::vector<Logit> best(const Values& logits, int count) {
  std::vector<Logit> all(logits.size());
  for (int id = 0; id < std::ssize(logits); ++id) all[id] = {id, logits[id]};
  std::ranges::sort(all, {}, [](const Logit& logit) { return std::pair(-logit.value, logit.id); });
  if (std::ssize(all) > count) all.resize(count);
  return all;
}

int sample(std::vector<Logit> candidates, const Sampling& sampling, int position) {
  if (sampling.inverse_temperature == 0) return candidates[0].id;
  if (sampling.top_k != 0 && candidates.size() > sampling.top_k) candidates.resize(sampling.top_k);
  const Int slope = round(Int{sampling.inverse_temperature} * 94548, 16);
  std::vector<Int> c;
  Int total = 0;
  for (const Logit& logit : candidates) {
    total += term(clamp(round((logit.value - candidates[0].value) * slope, 20), power(31) - 1), 0);
    c.push_back(total);
  }
  size_t kept = 0, chosen = 0;
  while (c.at(kept) * 65536 < std::min<Int>(sampling.top_p, 65536) * total) ++kept;
  const Int draw = c[kept] * threefry(sampling.seed, position) >> 32;
  while (c.at(chosen) <= draw) ++chosen;
  return candidates[chosen].id;
}

}  // namespace hardwire::oracle
