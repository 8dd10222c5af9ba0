// The times of proposing tokens, and how many of them a step can expect to keep.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "models/settings/architecture.h"

namespace hardwire {

// An n-gram lookup tries this many places in a request's text each cycle.
inline constexpr int kLookupWidth = 64;
constexpr int64_t lookup_cycles(int64_t tokens) { return tokens / kLookupWidth + 2; }

// Token ids go over a link to the draft model's die, and its proposals come back.
inline int64_t draft_round_trip_cycles(const Architecture& arch) {
  return static_cast<int64_t>(std::ceil(2 * arch.link.latency_ns * arch.clock_mhz / 1e3));
}

// A step proposes nothing past the end of the reply, whose first token comes from the prefill.
inline int proposals_within(const Architecture& arch, int output_tokens) {
  return std::clamp(output_tokens - 2, 0, arch.proposed_tokens());
}

// At speculation.acceptance, with the token that the target adds. 1 without speculation.
inline double expected_tokens_per_step(const Architecture& arch, int proposed) {
  double tokens = 1;
  for (int kept = 1; kept <= proposed; ++kept) tokens += std::pow(arch.speculation.acceptance, kept);
  return tokens;
}

}  // namespace hardwire
