// The tokens that pass through the stages together.
#pragma once

#include <memory>
#include <vector>

#include "models/timing/causes.h"

namespace hardwire {

struct TokenValues;

struct WaveToken {
  int slot = 0;  // The request that it belongs to.
  int position = 0;
  bool samples = false;                 // False for prompt tokens before the last.
  std::shared_ptr<TokenValues> values;  // Null when the card runs without values.
  CyclesByCause cycles_by_cause{};      // If it samples, every cycle from its wave's start to its return.

  bool runs(const Instruction& instruction) const { return samples || !instruction.only_to_sample; }
};

// At most fabric.wave_tokens tokens. Those of one request are in order of position.
using Wave = std::vector<WaveToken>;

}  // namespace hardwire
