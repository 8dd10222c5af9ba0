// Log-probabilities from a chip's exact logits, which are those that `eval` measures.
#pragma once

#include "models/image/design.h"
#include "models/numerics/rom.h"
#include "runtime/server/scorer.h"

namespace hardwire {

// Runs the chip's integer arithmetic with no card. `design` and `rom` must outlive it. 0 threads takes all cores.
// `adapters` are those of the engine, from number 1 on.
Scorer chip_scorer(const Design& design, const Rom& rom, int threads = 0,
                   std::span<const std::vector<uint32_t>> adapters = {});

}  // namespace hardwire
