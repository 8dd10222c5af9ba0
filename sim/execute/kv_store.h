// The contents of the KV banks: pages, the rings of sliding layers, and recurrent states. Memory is taken as it is
// written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "models/image/design.h"
#include "models/numerics/kv_tile.h"

namespace hardwire {

class KvStore {
 public:
  // What a request holds. A state with rings uses the slot, and any other state the pages.
  struct Owner {
    std::span<const int> pages;
    int slot = 0;
  };

  explicit KvStore(const Design& design);

  // `key` and `value` hold all KV heads.
  void store(int state, Owner owner, int position, std::span<const Wide> key, std::span<const Wide> value);

  // One head's positions from `first` to `last`, both included. Safe on several threads at once.
  std::vector<KvRun> context(int state, int head, Owner owner, int first, int last) const;

  // So many consecutive positions may be stored before the first of them has read its context.
  size_t positions_at_once(int state) const;

  // A page as the card sends it to the host, in own_page_words(): for each state, position and head, the key's exponent
  // and mantissas, then the value's. A latent is both.
  void save_page(int page, std::span<uint32_t> words);
  void load_page(int page, std::span<const uint32_t> words);

  // A state that does not grow, of `size` values. It stays where it is, and its user clears it for position 0.
  std::span<int64_t> slot_state(int state, int slot, size_t size);

 private:
  struct Cache {
    int head_dim, heads, window, ring;
    KvTile unwritten;
    bool is_latent, clips;
  };

  // Where a position lies, and how many positions lie in order from there.
  struct Place {
    int64_t tile;
    int index, run;
  };
  Place place_of(int state, Owner owner, int position) const;

  template <typename Visit>
  void for_each_field(int page, const Visit& visit);

  int page_tokens_, bits_;
  std::unordered_map<int, Cache> caches_;                   // By state.
  std::unordered_map<int64_t, std::vector<KvTile>> tiles_;  // One for each head.
  std::unordered_map<int64_t, std::vector<int64_t>> slot_states_;
  int64_t states_;
};

}  // namespace hardwire
