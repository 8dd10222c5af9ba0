// The causes among which the time between output tokens is divided.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "models/isa/program.h"

namespace hardwire {

enum Cause {
  kLayerLanes,  // The layers' matrices on the tiles.
  kHeadLanes,   // The output head on the tiles.
  kAttentionWork,
  kVectorWork,
  kSampling,
  kPipelines,  // Logic registers: filling and draining the units, and sequencing.
  kWires,
  kLinks,        // Between dies.
  kHbm,          // Waiting for weights or KV to stream in from beside the die.
  kDrafting,     // Waiting for a lookup or a draft model to propose tokens.
  kPowerCap,     // Held back to keep the card under power.cap_w.
  kOtherTokens,  // Waiting for a unit, a stage or a place in a wave.
  kHost,         // Waiting for the host, and any shift that the host adds to the times at which tokens are seen.
  kCauseCount,
};

inline constexpr std::array<std::string_view, kCauseCount> kCauseNames = {
    "layer_lanes", "head_lanes", "attention", "vector",    "sampler",      "pipelines", "wires",
    "links",       "hbm",        "drafting",  "power_cap", "other_tokens", "host"};

using CyclesByCause = std::array<int64_t, kCauseCount>;

// The cause of the cycles in which data streams through the instruction's unit.
constexpr Cause cause_of_work(const Instruction& instruction) {
  switch (instruction.unit) {
    case Unit::kTiles: return instruction.opcode == Opcode::kHead ? kHeadLanes : kLayerLanes;
    case Unit::kAttention: return kAttentionWork;
    case Unit::kSampler: return kSampling;
    case Unit::kVector: break;
  }
  return kVectorWork;
}

}  // namespace hardwire
