#include "sim/execute/kv_store.h"

#include <algorithm>

namespace hardwire {

KvStore::KvStore(const KvCache& shape, int head_dim, int bits)
    : shape_(shape), head_dim_(head_dim), bits_(bits), unwritten_(head_dim) {}

int64_t KvStore::tile_key(int layer, std::span<const int> pages, int position) const {
  const int64_t page = pages[position / shape_.page_tokens];
  return (page * shape_.page_tokens + position % shape_.page_tokens - slot_of(position)) * shape_.layers + layer;
}

void KvStore::store(int layer, std::span<const int> pages, int position, std::span<const Wide> key,
                    std::span<const Wide> value) {
  std::vector<KvTile>& heads = tiles_[tile_key(layer, pages, position)];
  heads.resize(shape_.width / head_dim_, unwritten_);
  for (size_t head = 0; head < heads.size(); ++head) {
    const size_t first = head * head_dim_;
    heads[head].store(slot_of(position), key.subspan(first, head_dim_), value.subspan(first, head_dim_), bits_);
  }
}

std::vector<KvRun> KvStore::context(int layer, int head, std::span<const int> pages, int first, int last) const {
  std::vector<KvRun> runs;
  for (int position = first; position <= last;) {
    const int slot = slot_of(position), left_in_page = shape_.page_tokens - position % shape_.page_tokens;
    const int count = std::min({KvTile::kSlots - slot, left_in_page, last + 1 - position});
    const auto heads = tiles_.find(tile_key(layer, pages, position));
    runs.push_back({heads == tiles_.end() ? &unwritten_ : &heads->second[head], slot, slot + count});
    position += count;
  }
  return runs;
}

}  // namespace hardwire
