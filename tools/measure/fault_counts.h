// The faults that were injected in a run, and how the drivers recovered.
#pragma once

#include <cstdint>

#include "runtime/engine/engine.h"
#include "sim/system/system.h"
#include "tools/measure/result.h"

namespace hardwire {

struct FaultCounts {
  ByFault<int64_t> struck{};
  Recoveries recoveries;

  // Adds one card's counts, at the end of the run.
  void add(const System& system, const Engine& engine);
};

// The keys under `faults`.
void add_faults(Result& result, const FaultCounts& counts);

}  // namespace hardwire
