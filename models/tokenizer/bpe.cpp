#include "models/tokenizer/bpe.h"

#include <fmt/core.h>

#include <queue>

#include "models/support/error.h"
#include "models/tokenizer/unicode.h"

namespace hardwire {
namespace {

// Orders by `high`, then by `low`.
uint64_t pack(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

}  // namespace

Bpe::Bpe(const Vocabulary& vocabulary, const Merges& merges, Options options)
    : ids_(vocabulary.begin(), vocabulary.end(), vocabulary.size()), options_(std::move(options)) {
  if (ids_.size() != vocabulary.size()) throw InputError("model.vocab lists a token twice");
  const auto id_of = [&](const std::string& token, std::string_view user) {
    if (const auto id = find(token)) return *id;
    throw InputError(fmt::format("model.{} needs the token `{}`, which is not in model.vocab", user, token));
  };
  if (options_.unk_token) id_of(*options_.unk_token, "unk_token");
  merges_.reserve(merges.size());
  uint32_t rank = 0;
  for (const auto& [left, right] : merges) {
    const uint64_t pair = pack(id_of(left, "merges"), id_of(right, "merges"));
    merges_[pair] = {rank++, id_of(left + right, "merges")};
  }
}

std::optional<int32_t> Bpe::find(std::string_view token) const {
  const auto found = ids_.find(token);
  if (found == ids_.end()) return std::nullopt;
  return found->second;
}

const Bpe::Merge* Bpe::find_merge(int32_t left, int32_t right) const {
  const auto found = merges_.find(pack(left, right));
  return found == merges_.end() ? nullptr : &found->second;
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
  ids.reserve(word.size());
  bool owes_unknown = false;
  const auto settle_unknown = [&] {
    if (std::exchange(owes_unknown, false)) ids.push_back(*find(*options_.unk_token));
  };
  for_each_character(word, [&](std::string_view character) {
    if (const auto id = find(character)) {
      settle_unknown();
      ids.push_back(*id);
    } else if (!(options_.byte_fallback && append_bytes(character, ids)) && options_.unk_token) {
      if (!options_.fuse_unk) settle_unknown();
      owes_unknown = true;
    }
  });
  settle_unknown();
  return ids;
}

void Bpe::encode(std::string_view word, std::vector<int32_t>& ids) const {
  if (const auto whole = options_.ignore_merges ? find(word) : std::nullopt) {
    ids.push_back(*whole);
    return;
  }

  // The word is a linked list. A merge keeps the left symbol and unlinks the right.
  struct Symbol {
    int32_t id, previous, next;
    const Merge* with_next = nullptr;
  };
  const std::vector<int32_t> characters = character_ids(word);
  const auto end = static_cast<int32_t>(characters.size());
  std::vector<Symbol> symbols(end);
  for (int32_t at = 0; at < end; ++at) symbols[at] = {characters[at], at - 1, at + 1};

  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> candidates;  // By rank, then by position.
  const auto consider = [&](int32_t at) {
    Symbol& symbol = symbols[at];
    symbol.with_next = symbol.next == end ? nullptr : find_merge(symbol.id, symbols[symbol.next].id);
    if (symbol.with_next) candidates.push(pack(symbol.with_next->rank, at));
  };
  for (int32_t at = 0; at < end; ++at) consider(at);

  while (!candidates.empty()) {
    const uint64_t candidate = candidates.top();
    candidates.pop();
    const auto at = static_cast<int32_t>(candidate);
    Symbol& left = symbols[at];
    if (!left.with_next || pack(left.with_next->rank, at) != candidate) continue;  // An earlier merge spoiled it.
    Symbol& right = symbols[left.next];
    left.id = left.with_next->id;
    left.next = right.next;
    right.with_next = nullptr;
    if (left.next != end) symbols[left.next].previous = at;
    if (left.previous >= 0) consider(left.previous);
    consider(at);
  }
  for (int32_t at = 0; at < end; at = symbols[at].next) ids.push_back(symbols[at].id);
}

}  // namespace hardwire
