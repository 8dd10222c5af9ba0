#include "sim/execute/kv_store.h"

#include <algorithm>

namespace hardwire {

KvStore::KvStore(const Design& design)
    : page_tokens_(design.kv.page_tokens), bits_(design.arch.kv.bits), states_(std::ssize(design.program.states)) {
  for (const Instruction& instruction : design.program.instructions) {
    if (instruction.state < 0) continue;
    const int head_dim = instruction.head_dim, heads = design.program.states[instruction.state].width / head_dim;
    caches_.emplace(instruction.state, Cache{head_dim, heads, KvTile(head_dim)});
  }
}

int64_t KvStore::tile_key(int state, std::span<const int> pages, int position) const {
  const int64_t page = pages[position / page_tokens_];
  return (page * page_tokens_ + position % page_tokens_ - slot_of(position)) * states_ + state;
}

void KvStore::store(int state, std::span<const int> pages, int position, std::span<const Wide> key,
                    std::span<const Wide> value) {
  std::vector<KvTile>& heads = tiles_[tile_key(state, pages, position)];
  const Cache& cache = caches_.at(state);
  heads.resize(cache.heads, cache.unwritten);
  for (size_t head = 0; head < heads.size(); ++head) {
    const size_t first = head * cache.head_dim;
    heads[head].store(slot_of(position), key.subspan(first, cache.head_dim), value.subspan(first, cache.head_dim),
                      bits_);
  }
}

std::vector<KvRun> KvStore::context(int state, int head, std::span<const int> pages, int first, int last) const {
  std::vector<KvRun> runs;
  for (int position = first; position <= last;) {
    const int slot = slot_of(position), left_in_page = page_tokens_ - position % page_tokens_;
    const int count = std::min({KvTile::kSlots - slot, left_in_page, last + 1 - position});
    const auto heads = tiles_.find(tile_key(state, pages, position));
    runs.push_back({heads == tiles_.end() ? &caches_.at(state).unwritten : &heads->second[head], slot, slot + count});
    position += count;
  }
  return runs;
}

}  // namespace hardwire
