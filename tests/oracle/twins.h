// What the tests share in setting the product beside the oracle.
#pragma once

#include <vector>

#include "models/numerics/instruction_set.h"
#include "models/support/random.h"
#include "tests/oracle/oracle.h"

namespace hardwire::testing {

inline std::vector<InstructionSet> supported_sets() {
  std::vector sets = {InstructionSet::kPortable, InstructionSet::kAvx2, InstructionSet::kAvx512Vnni};
  std::erase_if(sets, [](InstructionSet set) { return !is_supported(set); });
  return sets;
}

template <typename Value>
Value pick(Random& random, const std::vector<Value>& choices) {
  return choices[random.next() % choices.size()];
}

inline Sampling random_sampling(Random& random) {
  const auto some = [&](int64_t limit) { return static_cast<uint32_t>(random.between(1, limit)); };
  return {.inverse_temperature = pick<uint32_t>(random, {0, 1, some(4096), some(1 << 17), some(1 << 17), UINT32_MAX}),
          .top_p = pick<uint32_t>(random, {1, some(65536), some(65536), 65535, 65536, UINT32_MAX}),
          .top_k = pick<uint32_t>(random, {0, 0, 1, some(8), some(100), UINT32_MAX}),
          .seed = random.next()};
}

}  // namespace hardwire::testing
