// Runs requests on a simulated card, through the driver and the PCIe link.
#pragma once

#include <functional>
#include <span>

#include "models/image/design.h"
#include "models/timing/performance.h"
#include "runtime/engine/engine.h"
#include "sim/system/system.h"

namespace hardwire {

struct FaultCounts;

struct Instruments {
  Executor* executor = nullptr;  // Computes values. Without it the times are the same, but every token is 0.
  Timeline* timeline = nullptr;
  Listener listener;                 // Sees every output as the host does.
  std::function<bool()> has_enough;  // Asked after each output. If true, that request is cancelled.
  CardMaker card;                    // Takes the place of the SystemC card and the executor.
  UnitChecker* checker = nullptr;
  Faults faults;
  FaultCounts* fault_counts = nullptr;
  std::function<void(Engine&)> prepare;  // Called before the first request, as to load an adapter.
};

// Sums of the latencies that the host saw: each request's time to first token, and the gaps between later tokens.
struct SeenTimes {
  int64_t first_tokens = 0, gaps = 0;
  double first_tokens_us = 0, gaps_us = 0;
  int64_t resumptions = 0;  // The gaps that span a pre-emption, which the card's own counters miss.
  double resumptions_us = 0;

  void add_first_token(double us);
  void add_gap(double us, bool resumed);
};

// The time to the first token, and the time per token by cause. `gaps` is the cards' own count of the same gaps.
Performance performance_of(const Design& design, const SeenTimes& seen, const DecodeGaps& gaps);

// Warns if a request is longer than any that the model was trained on.
void warn_of_length(const Design& design, int64_t tokens);

// Submits all the requests at time zero, and runs until they finish. Each is sent `times_each`, again as soon as it
// ends.
Performance simulate(const Design& design, std::span<const Request> requests, const Instruments& instruments = {},
                     int times_each = 1);
Performance simulate(const Design& design, const Workload& workload, const Instruments& instruments = {});

}  // namespace hardwire
