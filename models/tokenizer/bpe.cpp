#include "models/tokenizer/bpe.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <queue>

#include "models/support/error.h"
#include "models/support/unicode.h"
#include "models/tokenizer/limits.h"

namespace hardwire {
namespace {

constexpr size_t kMaxWordSymbols = size_t{1} << 24;  // Each takes some 30 bytes while the word merges.

// Orders by `high`, then by `low`.
uint64_t pack(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

uint64_t hash_of(std::string_view token) { return std::hash<std::string_view>()(token); }

}  // namespace

Bpe::Bpe(Vocabulary vocabulary, const Merges& merges, Options options)
    : vocabulary_(std::move(vocabulary)),
      token_index_(vocabulary_.size()),
      merge_index_(merges.size()),
      options_(std::move(options)) {
  for (int32_t position = 0; position < std::ssize(vocabulary_); ++position) {
    const std::string& token = vocabulary_[position].first;
    token_index_.entry(hash_of(token), [&](int32_t at) { return vocabulary_[at].first == token; }) = position;
  }
  const auto id_of = [&](std::string_view token, std::string_view user) {
    if (const auto id = find(token)) return *id;
    throw InputError(fmt::format("model.{} needs the token `{}`, which is not in model.vocab", user, shortened(token)));
  };
  if (options_.unk_token) id_of(*options_.unk_token, "unk_token");
  merges_.reserve(merges.size());
  for (const auto& [left, right] : merges) {
    merges_.push_back(
        {id_of(left, "merges"), id_of(right, "merges"), id_of(std::string(left).append(right), "merges")});
  }
  for (int32_t rank = 0; rank < std::ssize(merges_); ++rank) {
    const uint64_t pair = pack(merges_[rank].left, merges_[rank].right);
    merge_index_.entry(pair, [&](int32_t at) { return pack(merges_[at].left, merges_[at].right) == pair; }) = rank;
  }
}

std::optional<int32_t> Bpe::find(std::string_view token) const {
  const int32_t found = token_index_.find(hash_of(token), [&](int32_t at) { return vocabulary_[at].first == token; });
  if (found == HashIndex::kAbsent) return std::nullopt;
  return vocabulary_[found].second;
}

int32_t Bpe::rank_of(int32_t left, int32_t right) const {
  const uint64_t pair = pack(left, right);
  return merge_index_.find(pair, [&](int32_t at) { return pack(merges_[at].left, merges_[at].right) == pair; });
}

bool Bpe::append_bytes(std::string_view character, std::vector<int32_t>& ids) const {
  const size_t size_before = ids.size();
  for (const char byte : character) {
    const auto id = find(fmt::format("<0x{:02X}>", static_cast<uint8_t>(byte)));
    if (!id) {
      ids.resize(size_before);
      return false;
    }
    ids.push_back(*id);
  }
  return true;
}

std::vector<int32_t> Bpe::character_ids(std::string_view word) const {
  std::vector<int32_t> ids;
  ids.reserve(std::min(word.size(), kMaxWordSymbols));
  bool has_pending_unknown = false;
  const auto flush_unknown = [&] {
    if (std::exchange(has_pending_unknown, false)) ids.push_back(*find(*options_.unk_token));
  };
  for_each_character(word, [&](std::string_view character) {
    if (const auto id = find(character)) {
      flush_unknown();
      ids.push_back(*id);
    } else if (!(options_.byte_fallback && append_bytes(character, ids)) && options_.unk_token) {
      if (!options_.fuse_unk) flush_unknown();
      has_pending_unknown = true;
    }
    check_limit("a word", ids.size(), "characters or more", kMaxWordSymbols);
  });
  flush_unknown();
  return ids;
}

void Bpe::encode(std::string_view word, const std::vector<bool>& excluded, std::vector<int32_t>& ids) const {
  const auto is_excluded = [&](size_t id) { return id < excluded.size() && excluded[id]; };
  if (const auto whole = options_.ignore_merges ? find(word) : std::nullopt; whole && !is_excluded(*whole)) {
    ids.push_back(*whole);
    return;
  }

  // The word is a linked list. A merge keeps the left symbol and unlinks the right.
  struct Symbol {
    int32_t id, previous, next;
    int32_t rank = HashIndex::kAbsent;  // Of the merge of this symbol with the next.
  };
  const std::vector<int32_t> characters = character_ids(word);
  const auto end = static_cast<int32_t>(characters.size());
  std::vector<Symbol> symbols(end);
  for (int32_t at = 0; at < end; ++at) symbols[at] = {characters[at], at - 1, at + 1};

  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> candidates;  // By rank, then by position.
  const auto consider = [&](int32_t at) {
    Symbol& symbol = symbols[at];
    symbol.rank = symbol.next == end ? HashIndex::kAbsent : rank_of(symbol.id, symbols[symbol.next].id);
    if (symbol.rank != HashIndex::kAbsent && is_excluded(merges_[symbol.rank].id)) symbol.rank = HashIndex::kAbsent;
    if (symbol.rank != HashIndex::kAbsent) candidates.push(pack(symbol.rank, at));
  };
  for (int32_t at = 0; at < end; ++at) consider(at);

  while (!candidates.empty()) {
    const uint64_t candidate = candidates.top();
    candidates.pop();
    const auto at = static_cast<int32_t>(candidate);
    Symbol& left = symbols[at];
    if (pack(left.rank, at) != candidate) continue;  // Stale: an earlier merge changed the pair.
    Symbol& right = symbols[left.next];
    left.id = merges_[left.rank].id;
    left.next = right.next;
    right.rank = HashIndex::kAbsent;
    if (left.next != end) symbols[left.next].previous = at;
    if (left.previous >= 0) consider(left.previous);
    consider(at);
  }
  for (int32_t at = 0; at < end; at = symbols[at].next) ids.push_back(symbols[at].id);
}

}  // namespace hardwire
