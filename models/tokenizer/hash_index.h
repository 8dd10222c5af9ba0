// A hash table of positions in an array that its owner keeps. A vocabulary loads several times faster into this than
// into std::unordered_map, which allocates each entry.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "models/support/error.h"

namespace hardwire {

class HashIndex {
 public:
  static constexpr int32_t kAbsent = -1;

  explicit HashIndex(size_t most_entries = 0) : slots_(std::bit_ceil(2 * most_entries + 2), kAbsent) {}

  // The position that `matches` accepts, or kAbsent.
  template <typename Matches>
  int32_t find(uint64_t hash, const Matches& matches) const {
    return slots_[slot_of(hash, matches)];
  }

  // The slot that holds that position, or else the empty slot in which to store it.
  template <typename Matches>
  int32_t& entry(uint64_t hash, const Matches& matches) {
    return slots_[slot_of(hash, matches)];
  }

 private:
  // Bounds the probing, because keys crafted to collide would take quadratic time. In a half-empty table, the chance
  // that ordinary keys fill so long a run is 1 in 10^21.
  static constexpr int kMaxProbes = 256;

  template <typename Matches>
  size_t slot_of(uint64_t hash, const Matches& matches) const {
    const size_t mask = slots_.size() - 1;
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;  // Mixing spreads a weak hash.
    hash *= kGoldenRatio;
    size_t slot = (hash ^ hash >> 32) * kGoldenRatio >> std::countl_zero(mask);
    for (int probes = 0; probes < kMaxProbes; ++probes, slot = (slot + 1) & mask) {
      if (slots_[slot] == kAbsent || matches(slots_[slot])) return slot;
    }
    throw InputError("too many of its tokens or merges have colliding hashes");
  }

  std::vector<int32_t> slots_;
};

}  // namespace hardwire
