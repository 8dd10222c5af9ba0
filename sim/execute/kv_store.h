// The contents of the KV cache. Memory is taken as positions are written.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "models/image/design.h"
#include "models/numerics/kv_tile.h"

namespace hardwire {

class KvStore {
 public:
  KvStore(const KvCache& shape, int head_dim, int bits);

  // `key` and `value` hold all KV heads.
  void store(int layer, std::span<const int> pages, int position, std::span<const Wide> key,
             std::span<const Wide> value);

  // One head's positions from `first` to `last`, both included. Safe on several threads at once.
  std::vector<KvRun> context(int layer, int head, std::span<const int> pages, int first, int last) const;

 private:
  int64_t tile_key(int layer, std::span<const int> pages, int position) const;
  int slot_of(int position) const { return position % shape_.page_tokens % KvTile::kSlots; }

  KvCache shape_;
  int head_dim_, bits_;
  std::unordered_map<int64_t, std::vector<KvTile>> tiles_;  // One for each head.
  KvTile unwritten_;
};

}  // namespace hardwire
