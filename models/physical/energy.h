// The energy of each instruction, from the bits that it reads and moves and the operations that it makes.
#pragma once

#include <array>
#include <numeric>
#include <vector>

#include "models/image/design.h"

namespace hardwire {

// In picojoules, over all the dies of a group, at the design's supply.
struct Energy {
  enum Use {
    kWeightRom,
    kLanes,
    kTileClock,
    kEmbeddingRom,
    kKvSram,
    kAttention,
    kBankClock,
    kVector,
    kVectorClock,
    kSampler,
    kSamplerClock,
    kAdapters,
    kWiring,
    kUseCount,
  };
  std::array<double, kUseCount> pj{};

  double total_pj() const { return std::reduce(pj.begin(), pj.end()); }
  void add(const Energy& more, double times) {
    for (int use = 0; use < kUseCount; ++use) pj[use] += more.pj[use] * times;
  }
};

struct InstructionEnergy {
  Energy per_token, per_kv_position;
};

// As in the program.
std::vector<InstructionEnergy> instruction_energies(const Design& design);

}  // namespace hardwire
