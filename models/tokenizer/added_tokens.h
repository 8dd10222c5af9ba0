// Tokens that are cut out of a text whole, before BPE sees it.
#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "models/tokenizer/bpe.h"
#include "models/tokenizer/limits.h"
#include "models/tokenizer/tainted_text.h"

namespace hardwire {

struct AddedToken {
  std::string content;
  int32_t id = 0;
  bool special = false;      // Left out of a reply, and never taken from tainted text.
  bool is_control = false;   // Never taken from tainted text, though it may not be special.
  bool normalized = false;   // Sought after the normalizer has run.
  bool single_word = false;  // Not inside a word.
  bool lstrip = false;       // Swallows the white space before it.
  bool rstrip = false;       // Swallows the white space after it.

  bool operator==(const AddedToken&) const = default;
};

// Gives added tokens their ids as the `tokenizers` library does: a token that is new takes the next id.
class AddedTokenIds {
 public:
  explicit AddedTokenIds(const Bpe& bpe) : bpe_(bpe), next_id_(static_cast<int32_t>(bpe.vocabulary().size())) {}

  int32_t id_of(const std::string& content);

 private:
  const Bpe& bpe_;
  int32_t next_id_;
  std::map<std::string, int32_t> ids_;
};

class AddedTokens {
 public:
  // An added token if it has an id, and otherwise the text between two of them.
  struct Segment {
    std::string_view text;
    std::optional<int32_t> id;
  };

  void add(const AddedToken& token);

  // The leftmost token wins, and of those the longest. A special or control token stays in the text where any byte
  // of it is tainted, and a special one everywhere if `splits_special`.
  void split(const TaintedText& source, bool splits_special, StepBudget& budget,
             const std::function<void(const Segment&)>& take) const;

 private:
  const AddedToken* longest_opening(std::string_view text, StepBudget& budget) const;

  std::map<std::string, AddedToken, std::less<>> by_content_;
  std::bitset<256> first_bytes_;
};

}  // namespace hardwire
