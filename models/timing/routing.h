// Which experts a token goes to, drawn from the design's seed, and what that leaves for the busiest die of a group.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/image/design.h"

namespace hardwire {

// A wave's way through one layer's experts. A group's dies work in step, so each waits for the busiest.
struct ExpertLoad {
  std::vector<int> runs;  // For each token, how many of its experts lie on the die with the most work.
  int distinct = 0;       // The most experts that any one die must read.
};

class Router {
 public:
  explicit Router(const Design& design);

  // Whether the instruction's time depends on the experts chosen.
  static bool matters_to(const Instruction& instruction) {
    return instruction.routed() || (instruction.experts > 0 && instruction.timing.fetch > 0);
  }

  // Distinct experts, in ascending order. `token` is any number that names one.
  std::vector<int> choose(int layer, uint64_t token) const;

  ExpertLoad load(int layer, std::span<const uint64_t> tokens) const;

 private:
  uint64_t seed_;
  int active_ = 0;
  int dies_ = 1;                      // That divide the experts. Expert n lies on die n modulo this.
  std::vector<double> starts_ = {0};  // Each expert's share of the draws starts here; the last entry is their sum.
};

}  // namespace hardwire
