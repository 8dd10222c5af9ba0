// Keeps the card's mean power under power.cap_w.
//
// A wave runs at full speed, but PowerCap gives the fewest cycles over which its energy may be spread. Until those
// cycles have passed, no other wave starts and the wave's tokens are held back. Idle time earns no credit.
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
  void charge_bytes();  // Charges the PCIe, link and memory bytes that `activity` has counted since the last charge.

  // Whether the card must still wait. The card counts as held from the first true result to the next false result.
  bool holds(int64_t now);
  int64_t release_cycle() const { return static_cast<int64_t>(std::ceil(release_)); }

  // The total since reset.
  int64_t cycles_held(int64_t now) const { return held_before_ + now - held_since_.value_or(now); }

 private:
  PowerCap cap_;
  double kernel_cycles_;  // Simulated cycles for each exact cycle, since the kernel rounds the clock's period.
  const Activity& activity_;
  double release_ = 0;  // The cycle at which the card may go on.
  double charged_for_bytes_ = 0;
  int64_t held_before_ = 0;
  std::optional<int64_t> held_since_;
};

}  // namespace hardwire
