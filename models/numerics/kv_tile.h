// How this computer stores cached keys and values: 16 positions together, in the order that SIMD reads them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "models/isa/format.h"

namespace hardwire {

// One KV head's keys and values. Neighbours along the axis that attention sums over are stored as pairs.
struct KvTile {
  static constexpr int kSlots = 16;
  static constexpr int padded(int head_dim) { return static_cast<int>(round_up(head_dim, 8)); }

  explicit KvTile(int dim) : head_dim(dim), keys(kSlots * padded(dim)), values(keys.size()) {}

  // Rounds a position's key and value to `bits` bits each, as share_exponent does.
  void store(int slot, std::span<const Wide> key, std::span<const Wide> value, int bits, bool clips = false);

  static int key_index(int slot, int channel) { return (channel / 2 * kSlots + slot) * 2 + channel % 2; }
  int value_index(int slot, int channel) const { return (slot / 2 * padded(head_dim) + channel) * 2 + slot % 2; }

  int head_dim;
  std::vector<int16_t> keys, values;
  std::array<int32_t, kSlots> key_exponents{}, value_exponents{};
};

// The slots of a tile that a query sees.
struct KvRun {
  const KvTile* tile = nullptr;
  int first = 0, end = 0;
};

}  // namespace hardwire
