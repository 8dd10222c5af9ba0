// What the tests share in setting the product beside the oracle.
#pragma once

#include <vector>

#include "tests/models/numerics/random_values.h"
#include "tests/oracle/oracle.h"

namespace hardwire::testing {

using oracle::Values;
using Ints = std::vector<int>;

inline std::vector<InstructionSet> supported_sets() {
  std::vector sets(kInstructionSets.begin(), kInstructionSets.end());
  std::erase_if(sets, [](InstructionSet set) { return !is_supported(set); });
  return sets;
}

template <typename Value>
Value pick(Random& random, const std::vector<Value>& choices) {
  return choices[random.next() % choices.size()];
}

inline int between(Random& random, int low, int high) { return static_cast<int>(random.between(low, high)); }
inline int often_extreme(Random& random, int low, int high) {
  return pick(random, Ints{low, high, between(random, low, high), between(random, low, high)});
}

// Values of one seeded size, many at its limits or on a rounding tie.
inline Values random_values(Random& random, int count) {
  const int64_t limit = (int64_t{1} << often_extreme(random, 0, 35)) - 1;
  const int extremes_in_8 = pick(random, Ints{0, 0, 1, 8});
  Values values(count);
  for (int64_t& value : values) {
    value = random.between(-limit, limit);
    if (between(random, 0, 7) < extremes_in_8)
      value = pick(random, Values{limit, limit, -limit, -(limit + 1) / 2, (limit + 1) >> between(random, 1, 17), 0});
  }
  return values;
}

// Each is extreme, or else stands for a number near 1.
inline std::vector<Factor> random_factors(Random& random, int count) {
  const bool extreme = between(random, 0, 1) == 0;
  std::vector<Factor> factors(count);
  for (Factor& factor : factors) {
    factor.multiplier = static_cast<int16_t>(between(random, 0, 7) == 0 ? 0 : often_extreme(random, -32768, 32767));
    factor.shift = static_cast<int16_t>(extreme ? often_extreme(random, 0, 63) : between(random, 12, 19));
  }
  return factors;
}

inline double random_limit(Random& random) {
  // The last two lie halfway between two scores, and between two wide values.
  return pick<double>(random, {kMinLimit, kMaxLimit, std::exp2(16 * random.uniform() - 4), 1 + 0x1p-13, 7 + 0x1p-17});
}

inline std::vector<oracle::Scaler> plain(const std::vector<Factor>& factors) {
  std::vector<oracle::Scaler> result(factors.size());
  for (size_t i = 0; i < factors.size(); ++i) result[i] = {factors[i].multiplier, factors[i].shift};
  return result;
}

inline oracle::Blocks plain(const std::vector<Block>& blocks) {
  oracle::Blocks result;
  for (const Block& block : blocks)
    result.push_back({Values(block.values.begin(), block.values.end()), block.exponent});
  return result;
}

inline Sampling random_sampling(Random& random) {
  const auto some = [&](int64_t limit) { return static_cast<uint32_t>(random.between(1, limit)); };
  return {.inverse_temperature = pick<uint32_t>(random, {0, 1, some(4096), some(1 << 17), some(1 << 17), UINT32_MAX}),
          .top_p = pick<uint32_t>(random, {1, some(65536), some(65536), 65535, 65536, UINT32_MAX}),
          .top_k = pick<uint32_t>(random, {0, 0, 1, some(8), some(100), UINT32_MAX}),
          .seed = random.next()};
}

}  // namespace hardwire::testing
