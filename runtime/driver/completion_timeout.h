// Upper bound on the time between completions from a healthy card. Past it, the engine resets the card.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "runtime/bus/bus.h"

namespace hardwire {

struct CompletionTimeout {
  double base_s = 0;
  double per_prompt_token_s = 0;  // A card sends nothing for a request until it has computed the whole prompt.
  double per_word_s = 0;          // Of a page or an adapter, behind which later descriptors wait.

  // The bound while the card has `prompt_tokens` still to compute. It saturates, so that no deadline overflows.
  BusTime for_pending(int64_t prompt_tokens) const {
    using Seconds = std::chrono::duration<double>;
    const Seconds bound(base_s + per_prompt_token_s * static_cast<double>(prompt_tokens));
    return std::chrono::duration_cast<BusTime>(std::min(bound, Seconds(BusTime::max() / 4)));
  }
};

}  // namespace hardwire
