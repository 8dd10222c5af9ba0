#include "sim/execute/kv_store.h"

#include <algorithm>

#include "models/image/kv_ring.h"

namespace hardwire {

KvStore::KvStore(const Design& design)
    : page_tokens_(design.kv.page_tokens), bits_(design.arch.kv.bits), states_(std::ssize(design.program.states)) {
  for (const Instruction& instruction : design.program.instructions) {
    if (instruction.state < 0) continue;
    const State& state = design.program.states[instruction.state];
    if (!state.is_per_position()) continue;
    const int head_dim = state.kind == State::Kind::kLatent ? state.width : instruction.head_dim;
    const int heads = state.width / head_dim;
    const int ring = ring_positions(design.arch, design.kv, instruction.window);
    caches_.emplace(instruction.state, Cache{head_dim, heads, instruction.window, ring, KvTile(head_dim)});
  }
}

// A ring is a slot's only page, which every position maps to.
KvStore::Place KvStore::place_of(int state, Owner owner, int position) const {
  const int ring = caches_.at(state).ring, length = ring > 0 ? ring : page_tokens_;
  const int64_t page = ring > 0 ? owner.slot : owner.pages[position / length];
  const int offset = position % length, index = offset % KvTile::kSlots;
  return {(page * length + offset - index) * states_ + state, index, std::min(KvTile::kSlots - index, length - offset)};
}

void KvStore::store(int state, Owner owner, int position, std::span<const Wide> key, std::span<const Wide> value) {
  const Place place = place_of(state, owner, position);
  std::vector<KvTile>& heads = tiles_[place.tile];
  const Cache& cache = caches_.at(state);
  heads.resize(cache.heads, cache.unwritten);
  for (size_t head = 0; head < heads.size(); ++head) {
    const size_t first = head * cache.head_dim;
    heads[head].store(place.index, key.subspan(first, cache.head_dim), value.subspan(first, cache.head_dim), bits_);
  }
}

std::vector<KvRun> KvStore::context(int state, int head, Owner owner, int first, int last) const {
  std::vector<KvRun> runs;
  for (int position = first; position <= last;) {
    const Place place = place_of(state, owner, position);
    const int count = std::min(place.run, last + 1 - position);
    const auto heads = tiles_.find(place.tile);
    runs.push_back({heads == tiles_.end() ? &caches_.at(state).unwritten : &heads->second[head], place.index,
                    place.index + count});
    position += count;
  }
  return runs;
}

std::span<int64_t> KvStore::slot_state(int state, int slot, size_t size) {
  return slot_states_.try_emplace(slot * states_ + state, size).first->second;
}

size_t KvStore::positions_at_once(int state) const {
  const Cache& cache = caches_.at(state);
  return cache.ring > 0 ? cache.ring - cache.window + 1 : 1 << kPositionBits;
}

}  // namespace hardwire
