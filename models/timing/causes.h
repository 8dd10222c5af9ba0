// What a token's time goes to.
#pragma once

#include <algorithm>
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
  kHbm,          // Waiting for weights to stream in.
  kPowerCap,     // Held back to keep the card under power.cap_w.
  kOtherTokens,  // Waiting for a unit, a stage or a place in a wave.
  kHost,         // Waiting for the host, and the difference that it makes to the times at which tokens are seen.
  kCauseCount,
};

inline constexpr std::array<std::string_view, kCauseCount> kCauseNames = {
    "layer_lanes", "head_lanes", "attention", "vector",    "sampler",      "pipelines",
    "wires",       "links",      "hbm",       "power_cap", "other_tokens", "host"};

using CyclesByCause = std::array<int64_t, kCauseCount>;

// What the cycles in which data streams through an instruction count as.
constexpr Cause cause_of_work(const Instruction& instruction) {
  switch (instruction.unit) {
    case Unit::kTiles: return instruction.opcode == Opcode::kHead ? kHeadLanes : kLayerLanes;
    case Unit::kAttention: return kAttentionWork;
    case Unit::kSampler: return kSampling;
    default: return kVectorWork;
  }
}

// Divides the cycles by which an instruction lengthens a token's path. They are fewer than its latency when it follows
// another through the same pipeline, and then its work is what shows.
template <typename Cycles>
void charge(std::array<Cycles, kCauseCount>& spent, const Instruction& instruction, Cycles kv_rows, Cycles cycles) {
  const Timing& timing = instruction.timing;
  const Cycles work = std::min<Cycles>(cycles, timing.work + timing.per_kv_row * kv_rows);
  const Cycles wires = std::min<Cycles>(std::max<Cycles>(cycles - work - timing.pipeline, 0), timing.wires);
  spent[cause_of_work(instruction)] += work;
  spent[kWires] += wires;
  spent[kPipelines] += cycles - work - wires;
}

}  // namespace hardwire
