// The queueing model of the estimate. It forms waves by the dispatcher's rules, and passes each through the stages at
// its time in closed form.
//
// While nothing starts or ends, the waves fall into a pattern. After each round, in which every request has had a turn,
// the model then leaps over several more such rounds. So its work grows only with the logarithm of a prompt's or a
// reply's length.
#pragma once

#include <array>

#include "models/image/design.h"
#include "models/timing/performance.h"
#include "sim/estimate/wave_timer.h"

namespace hardwire {

// Sums over all requests. Times are in cycles, as the host sees them.
enum QueueTotal : uint8_t {
  kSentCycles,        // From the start until the request was sent,
  kFirstTokenCycles,  // until its first token,
  kLastTokenCycles,   // and until its last.
  kEndCycle,          // The last of all.
  // Of the time between a reply's tokens:
  kLinkCycles,
  kDraftingCycles,
  kPowerCapCycles,
  kHostCycles,
  kWaves,
  kSteps,  // Waves in which a request decodes.
  kPreemptions,
  kRecomputedTokens,
  kLinkBytes,
  kKvMemoryBytes,
  kDraftKvMemoryBytes,
  kQueueTotals,
};
using QueueTotals = std::array<double, kQueueTotals>;

class WaveTable;

// `table` is the design's, and `draft_table` that of its draft model, if it has one. `draw` seeds the chances of
// speculation.
QueueTotals run_queue(const Design& design, const Workload& workload, WaveTable& table, WaveTable* draft_table,
                      int draw);

}  // namespace hardwire
