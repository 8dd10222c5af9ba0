// What a token's time goes to.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace hardwire {

enum Cause {
  kLayerLanes,  // The layers' matrices on the tiles.
  kHeadLanes,   // The output head on the tiles.
  kAttention,
  kVectorWork,
  kSampling,
  kPipelines,  // Logic registers: filling and draining the units, and sequencing.
  kWires,
  kOtherTokens,  // Waiting for a unit, a stage or a place in a wave.
  kHost,         // Waiting for the host, and the difference that it makes to the times at which tokens are seen.
  kCauseCount,
};

inline constexpr std::array<std::string_view, kCauseCount> kCauseNames = {
    "layer_lanes", "head_lanes", "attention", "vector", "sampler", "pipelines", "wires", "other_tokens", "host"};

using CyclesByCause = std::array<int64_t, kCauseCount>;

}  // namespace hardwire
