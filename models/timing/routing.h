// The time side of mixture-of-experts routing: a seeded draw of each token's experts, and the load that a wave's
// choices put on the busiest die of a group.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/image/design.h"

namespace hardwire {

// Stands in for a model's router when a run has no values. Each expert gets the share of tokens that the design's
// expert_shares give it. Without those, expert n, counted from 1, has the weight n^-routing.skew.
class ExpertDraw {
 public:
  explicit ExpertDraw(const Design& design);

  // Distinct experts, in ascending order. The same seed, layer and `token_key` always give the same experts.
  std::vector<int> choose(int layer, uint64_t token_key) const;

 private:
  uint64_t seed_;
  int active_ = 0;
  std::vector<std::vector<double>> shares_;
  std::vector<double> starts_ = {
      0};  // Cumulative weights: expert n's share starts at entry n, and the last is the sum.
};

// Which die of a group holds each expert.
class ExpertPlacement {
 public:
  explicit ExpertPlacement(const Design& design);

  // `chosen` lists the experts of each token of a wave. Returns, for each token, how many of them lie on the die with
  // the most work, for which all the group's dies wait. Throws std::out_of_range for an expert that does not exist.
  std::vector<int> load(std::span<const std::vector<int>> chosen) const;

 private:
  int experts_ = 0;
  int dies_ = 1;  // Expert n lies on die n % dies_.
};

}  // namespace hardwire
