// The time side of mixture-of-experts routing: a seeded draw of each token's experts, and the load that a wave's
// choices put on the busiest die of a group.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/image/design.h"

namespace hardwire {

// Whether the instruction's cycles depend on which experts the tokens chose.
inline bool depends_on_routing(const Instruction& instruction) {
  return instruction.routed() || (instruction.experts > 0 && instruction.timing.fetch > 0);
}

// Stands in for a model's router when a run has no values. Expert n, counted from 1, has the weight n^-routing.skew.
class ExpertDraw {
 public:
  explicit ExpertDraw(const Design& design);

  // Distinct experts, in ascending order. The same seed, layer and `token_key` always give the same experts.
  std::vector<int> choose(int layer, uint64_t token_key) const;

 private:
  uint64_t seed_;
  int active_ = 0;
  std::vector<double> starts_ = {
      0};  // Cumulative weights: expert n's share starts at entry n, and the last is the sum.
};

// A wave's load in one layer's experts. The dies of a group work in step, so every die waits for the busiest.
struct ExpertLoad {
  std::vector<int> runs;  // For each token, how many of its experts lie on the die with the most work.
  int distinct = 0;       // The most experts that any one die must read.
};

// Which die of a group holds each expert.
class ExpertPlacement {
 public:
  explicit ExpertPlacement(const Design& design);

  // `chosen` lists the experts of each token of a wave. Throws std::out_of_range for an expert that does not exist.
  ExpertLoad load(std::span<const std::vector<int>> chosen) const;

 private:
  int experts_ = 0;
  int dies_ = 1;  // Expert n lies on die n % dies_.
};

}  // namespace hardwire
