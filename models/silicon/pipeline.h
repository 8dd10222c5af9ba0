// What the timing of every unit is built from.
#pragma once

#include "models/silicon/latency.h"

namespace hardwire::pipeline {

// Pipeline registers, in cycles. An adder or comparator tree adds one for each level.
inline constexpr int kIssue = 2;              // The sequencer sees that operands are ready, and starts a unit.
inline constexpr int kBuffer = 2;             // Reading a buffer, and writing one.
inline constexpr int kMultiply = 2;           // A wide multiplier.
inline constexpr int kRound = 2;              // Shift, round and saturate.
inline constexpr int kTable = 2 + kMultiply;  // Normalise, look up and interpolate.
inline constexpr int kMacroRead = 2;
inline constexpr int kQuantize = ceil_log2(kBlockSize) + kRound;

// A unit that takes nothing new until its result is out.
inline Timing blocking(Timing timing) {
  timing.busy = timing.work + timing.pipeline + timing.wires;
  timing.pipeline += kIssue;
  return timing;
}

}  // namespace hardwire::pipeline
