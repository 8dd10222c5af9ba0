#include "sim/execute/kv_store.h"

#include <algorithm>
#include <type_traits>
#include <utility>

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
    caches_.emplace(instruction.state, Cache{head_dim, heads, instruction.window, ring, KvTile(head_dim),
                                             state.kind == State::Kind::kLatent, instruction.rotates});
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
    heads[head].store(place.index, key.subspan(first, cache.head_dim), value.subspan(first, cache.head_dim), bits_,
                      cache.clips);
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

// `visit` gets each number of the page with its place in the saved bits, and its width.
template <typename Visit>
void KvStore::for_each_field(int page, const Visit& visit) {
  int64_t bit = 0;
  const auto field = [&](auto& number, int bits) { visit(number, std::exchange(bit, bit + bits), bits); };
  for (int state = 0; state < states_; ++state) {
    const Cache& cache = caches_.at(state);
    for (int offset = 0; offset < page_tokens_; ++offset) {
      const Place place = place_of(state, {{&page, 1}}, offset);
      std::vector<KvTile>& heads = tiles_[place.tile];
      heads.resize(cache.heads, cache.unwritten);
      for (KvTile& tile : heads) {
        const int64_t key_bit = bit;
        field(tile.key_exponents[place.index], kExponentBits);
        for (int i = 0; i < cache.head_dim; ++i) field(tile.keys[KvTile::key_index(place.index, i)], bits_);
        if (cache.is_latent) bit = key_bit;
        field(tile.value_exponents[place.index], kExponentBits);
        for (int i = 0; i < cache.head_dim; ++i) field(tile.values[tile.value_index(place.index, i)], bits_);
      }
    }
  }
}

void KvStore::save_page(int page, std::span<uint32_t> words) {
  std::ranges::fill(words, 0);
  for_each_field(page, [&](int number, int64_t bit, int bits) {
    const uint64_t shifted = uint64_t{static_cast<uint32_t>(number) & ((1U << bits) - 1)} << bit % 32;
    words[bit / 32] |= static_cast<uint32_t>(shifted);
    if (bit % 32 + bits > 32) words[bit / 32 + 1] |= shifted >> 32;
  });
}

// Exponents and mantissas that no key could have are clamped, so that no page can overflow the arithmetic.
void KvStore::load_page(int page, std::span<const uint32_t> words) {
  for_each_field(page, [&]<typename Number>(Number& number, int64_t bit, int bits) {
    const uint64_t pair = words[bit / 32] | (bit % 32 + bits > 32 ? uint64_t{words[bit / 32 + 1]} << 32 : 0);
    const uint64_t at_top = pair >> bit % 32 << (64 - bits);
    if constexpr (std::is_same_v<Number, int16_t>) {
      number =
          static_cast<int16_t>(std::max<int64_t>(static_cast<int64_t>(at_top) >> (64 - bits), 1 - (1 << (bits - 1))));
    } else {
      number = std::min(static_cast<int>(at_top >> (64 - bits)), kWideBits - bits_);
    }
  });
}

std::span<int64_t> KvStore::slot_state(int state, int slot, size_t size) {
  return slot_states_.try_emplace(slot * states_ + state, size).first->second;
}

size_t KvStore::positions_at_once(int state) const {
  const Cache& cache = caches_.at(state);
  return cache.ring > 0 ? cache.ring - cache.window + 1 : 1 << kPositionBits;
}

}  // namespace hardwire
