// Keeps the card's mean power under power.cap_w.
//
// A wave runs at full speed, and its energy is paid for from the cycle in which it starts. Until it is, no other wave
// starts and this one's tokens are not let out. Idle time earns no credit.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "models/physical/power_cap.h"
#include "models/timing/performance.h"
#include "sim/card/wave.h"

namespace hardwire {

class Throttle {
 public:
  Throttle(const Design& design, const Activity& activity);

  void charge(const Wave& wave, int64_t now);
  void charge_bytes();  // Those over PCIe and the links that `activity` has counted since the last charge.

  // Whether there is still something to pay for. The card counts as held from the first yes to the next no.
  bool holds(int64_t now);
  int64_t release_cycle() const { return static_cast<int64_t>(std::ceil(release_)); }

  // In all, so far.
  int64_t cycles_held(int64_t now) const { return held_before_ + now - held_since_.value_or(now); }

 private:
  PowerCap cap_;
  double kernel_cycles_;  // For each of the cap's. The kernel rounds the clock's period.
  const Activity& activity_;
  double release_ = 0;  // The cycle by which all is paid for.
  double charged_for_bytes_ = 0;
  int64_t held_before_ = 0;
  std::optional<int64_t> held_since_;
};

}  // namespace hardwire
