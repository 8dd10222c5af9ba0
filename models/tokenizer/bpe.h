// Byte-pair encoding: a word starts as characters, and neighbours merge in the order that training found them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/tokenizer/hash_index.h"

namespace hardwire {

class Bpe {
 public:
  using Vocabulary = std::vector<std::pair<std::string, int32_t>>;
  using Merges = std::vector<std::pair<std::string_view, std::string_view>>;

  // Named as in tokenizer.json.
  struct Options {
    std::optional<std::string> unk_token;  // For a character with no token. Without one, the character is dropped.
    bool fuse_unk = false;                 // A run of unknown characters gives one unk_token.
    bool byte_fallback = false;            // An unknown character is first tried as the byte tokens <0x00> to <0xFF>.
    bool ignore_merges = false;            // A word that is itself a token is not built from merges.
  };

  Bpe() = default;
  // `merges` are in order of priority, and are not kept. No token may be listed twice. Throws an InputError if a merge
  // or the unk_token needs a token that the vocabulary lacks.
  Bpe(Vocabulary vocabulary, const Merges& merges, Options options);

  const Vocabulary& vocabulary() const { return vocabulary_; }
  std::optional<int32_t> find(std::string_view token) const;

  // Appends the ids of `word`, in O(n log n) time: without a pre-tokenizer, a whole book is one word.
  // No merge produces a token whose id is set in `excluded`. Ids beyond the end of `excluded` are allowed.
  void encode(std::string_view word, const std::vector<bool>& excluded, std::vector<int32_t>& ids) const;

 private:
  struct Merge {
    int32_t left, right, id;
  };

  std::vector<int32_t> character_ids(std::string_view word) const;
  bool append_bytes(std::string_view character, std::vector<int32_t>& ids) const;
  int32_t rank_of(int32_t left, int32_t right) const;  // Or HashIndex::kAbsent.

  Vocabulary vocabulary_;
  std::vector<Merge> merges_;  // By rank.
  HashIndex token_index_, merge_index_;
  Options options_;
};

}  // namespace hardwire
