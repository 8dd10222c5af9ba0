// A hash table of positions in an array that its owner keeps. A vocabulary loads several times faster into this than
// into std::unordered_map, which allocates each entry.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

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

  // The same, to be assigned to.
  template <typename Matches>
  int32_t& entry(uint64_t hash, const Matches& matches) {
    return slots_[slot_of(hash, matches)];
  }

 private:
  template <typename Matches>
  size_t slot_of(uint64_t hash, const Matches& matches) const {
    const size_t mask = slots_.size() - 1;
    // Mixing spreads a weak hash, and the salt keeps a file from aiming all its entries at one slot.
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    hash = (hash ^ salt_) * kGoldenRatio;
    size_t slot = (hash ^ hash >> 32) * kGoldenRatio >> std::countl_zero(mask);
    while (slots_[slot] != kAbsent && !matches(slots_[slot])) slot = (slot + 1) & mask;
    return slot;
  }

  std::vector<int32_t> slots_;
  uint64_t salt_ = std::random_device()();
};

}  // namespace hardwire
