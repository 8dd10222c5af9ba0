// A matrix's levels, and the rounding of one group of weights to them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "models/numerics/rom.h"

namespace hardwire {

// The levels with which code c stands for c - 2^(bits - 1).
std::vector<Levels> even_levels(const std::vector<int>& planes);

// What errors in one group cost: a square of a Metric's factor. The default counts every error alike.
struct GroupMetric {
  const float* factor = nullptr;
  int64_t stride = 0;

  const float* row(int index) const { return factor == nullptr ? nullptr : factor + index * stride; }
};

// The levels that a weight may take, in rising order.
struct Ladder {
  static constexpr int kSize = 1 << kMaxWeightBits;

  int size = 0;
  float levels[kSize] = {};
  float bounds[kSize] = {};  // Halfway from the level before.
  uint8_t codes[kSize] = {};

  uint8_t code_of(float level) const { return codes[static_cast<int>(level) + kSize / 2]; }
};

struct RoundedGroup {
  int scale = 0;
  std::array<uint8_t, kBlockSize> codes{};
  float cost = 0;
};

class Codebook {
 public:
  Codebook(const std::vector<int>& planes, std::vector<Levels> levels, bool trellis = false);

  const std::vector<Levels>& levels() const { return levels_; }
  float level(uint8_t code) const { return level_of_code_[code]; }

  // The least magnitude of a scale of this sign with which no value is beyond the outermost levels.
  float covering_scale(std::span<const float> values, int sign) const;

  // Rounds from the last value to the first, passing each error on to those that remain. It does so with 16 scales
  // around the covering ones, and keeps the cheapest. `values` are in units of the row's factor.
  RoundedGroup round(std::span<const float> values, const GroupMetric& metric = {}) const;

 private:
  std::vector<Levels> levels_;
  int bits_;
  float lowest_ = 0, highest_ = 0;
  std::array<float, 1 << kMaxWeightBits> level_of_code_{};
  std::vector<Ladder> ladders_;  // One, or one for each value of a trellis code's two lowest bits.
};

// The levels that round `groups`, which are runs of kBlockSize values, with the least squared error that Lloyd's
// method finds. They are never worse on those groups than evenly spaced ones.
Codebook fit_codebook(const std::vector<int>& planes, std::span<const float> groups, bool trellis = false);

}  // namespace hardwire
