// What the timing of every unit is built from.
#pragma once

#include "models/timing/latency.h"

namespace hardwire::pipeline {

inline constexpr int kIssue = 2;    // The sequencer sees that operands are ready, and starts a unit.
inline constexpr int kSoftCap = 8;  // Scale the magnitude (3), look up tanh (2), and scale back (3).

// No design may have an instruction this long, so that the parts of a Timing can be added up.
inline constexpr int kMaxCycles = 1 << 30;

// A unit that takes nothing new until its result is out.
inline Timing blocking(Timing timing) {
  timing.busy = timing.work + timing.pipeline + timing.wires;
  timing.pipeline += kIssue;
  return timing;
}

}  // namespace hardwire::pipeline
