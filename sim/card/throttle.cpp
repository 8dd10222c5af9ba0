#include "sim/card/throttle.h"

#include <utility>

#include "sim/card/core.h"

namespace hardwire {

Throttle::Throttle(const Design& design, const Activity& activity)
    : cap_(design),
      kernel_cycles_(1e-6 / design.arch.clock_mhz / clock_period(design).to_seconds()),
      activity_(activity) {}

void Throttle::charge(const Wave& wave, int64_t now) {
  release_ = static_cast<double>(now);
  for (const WaveToken& token : wave)
    release_ += kernel_cycles_ * cap_.token_cycles(token.position, 1, token.samples ? 1 : 0);
  charge_bytes();
}

void Throttle::charge_bytes() {
  const double for_bytes =
      kernel_cycles_ * cap_.byte_cycles(activity_.pcie_bytes, activity_.link_bytes, activity_.kv_memory_bytes);
  release_ += for_bytes - std::exchange(charged_for_bytes_, for_bytes);
}

bool Throttle::holds(int64_t now) {
  held_before_ = cycles_held(now);
  held_since_ = now < release_cycle() ? std::optional(now) : std::nullopt;
  return held_since_.has_value();
}

}  // namespace hardwire
