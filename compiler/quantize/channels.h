// Follows a value's channels back to the constant that can scale them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/interpret/balance.h"
#include "compiler/interpret/graph.h"

namespace hardwire {

// A factor on one of the constant's outputs multiplies the value's channels that come from it, and changes nothing
// else.
struct ChannelSource {
  const Step* step;          // A linear or a norm.
  const Step* attention;     // One that the channels pass as values, or null.
  std::vector<int> outputs;  // For each channel, the constant's row or the gain's channel.
  int output_count;

  void scale(const Graph& graph, std::vector<float> factors, Balance& balance) const;
};

// The value is the result of `step`, which only one step reads. Among experts it has `channels` over all the copies.
// RoPE mixes two channels, so the caller must pass that, and give both the same factor.
std::optional<ChannelSource> source_of(const Graph& graph, int step, int channels);

}  // namespace hardwire
