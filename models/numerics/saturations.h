// Counts of the results that did not fit their width, and were clamped.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <string_view>

namespace hardwire {

struct Saturations {
  enum Kind { kMatrix, kNorm, kRope, kScore, kAttention, kSwiglu, kAdd, kCombine, kState, kKinds };
  static constexpr std::array<std::string_view, kKinds> kNames = {"matrix", "norm", "rope",    "score", "attention",
                                                                  "swiglu", "add",  "combine", "state"};
  std::array<int64_t, kKinds> counts{};

  int64_t total() const { return std::accumulate(counts.begin(), counts.end(), int64_t{0}); }
  bool operator==(const Saturations&) const = default;
};

}  // namespace hardwire
