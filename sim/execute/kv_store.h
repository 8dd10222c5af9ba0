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
  explicit KvStore(const Design& design);

  // `key` and `value` hold all KV heads.
  void store(int state, std::span<const int> pages, int position, std::span<const Wide> key,
             std::span<const Wide> value);

  // One head's positions from `first` to `last`, both included. Safe on several threads at once.
  std::vector<KvRun> context(int state, int head, std::span<const int> pages, int first, int last) const;

 private:
  int64_t tile_key(int state, std::span<const int> pages, int position) const;
  int slot_of(int position) const { return position % page_tokens_ % KvTile::kSlots; }

  struct Cache {
    int head_dim, heads;
    KvTile unwritten;
  };

  int page_tokens_, bits_;
  std::unordered_map<int, Cache> caches_;                   // By state.
  std::unordered_map<int64_t, std::vector<KvTile>> tiles_;  // One for each head.
  int64_t states_;
};

}  // namespace hardwire
