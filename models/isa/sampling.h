// How a request wants its tokens drawn, as the card's descriptors carry it.
#pragma once

#include <cstdint>

namespace hardwire {

struct Sampling {
  static constexpr int kFractionBits = 16;

  uint32_t inverse_temperature = 0;     // Fixed point. 0 takes the best logit.
  uint32_t top_p = 1 << kFractionBits;  // Fixed point, in (0, 1].
  uint32_t top_k = 0;                   // 0 takes all of the sampler's candidates.
  uint64_t seed = 0;
};

}  // namespace hardwire
