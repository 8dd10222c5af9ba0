// The tokens that pass through the stages together.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "models/timing/causes.h"
#include "models/timing/kv_stream.h"

namespace hardwire {

struct TokenValues;

struct WaveToken {
  int slot = 0;  // The slot of the token's request.
  int position = 0;
  bool samples = false;                 // False for prompt tokens before the last.
  std::shared_ptr<TokenValues> values;  // Null when the card runs without values.
  CyclesByCause cycles_by_cause{};      // For a sampling token, every cycle from the wave's start to its return.

  KvReuse reuse;

  // With speculation: the token that is proposed for the next position, and whether this token was itself proposed.
  std::optional<int> proposal;
  bool is_proposed = false;

  bool runs(const Instruction& instruction) const { return samples || !instruction.only_to_sample; }
};

// At most fabric.wave_tokens tokens. The tokens of one request are in order of position.
using Wave = std::vector<WaveToken>;

}  // namespace hardwire
