// The ops whose state does not grow with the context. Each takes one token, updates the state, and returns how many
// values saturated. A state is all zero before position 0.
#pragma once

#include <cstdint>
#include <span>

#include "models/isa/format.h"

namespace hardwire {

// `taps` is [channel][tap], and `recent` is [channel][tap] without the last tap, which meets `input`.
int64_t convolve(std::span<const Wide> input, std::span<const Factor> taps, std::span<int64_t> recent,
                 std::span<Wide> output);

// What one head of the gated delta rule is given.
struct DeltaHead {
  std::span<const Wide> query, key, value;
  Wide step = 0, strength = 0;  // Before their softplus and sigmoid.
  Factor rate;                  // The state decays by e^(-rate softplus(step)).
};

// `state` is [key channel][value channel].
int64_t gated_delta(const DeltaHead& head, std::span<int64_t> state, std::span<Wide> output);

}  // namespace hardwire
