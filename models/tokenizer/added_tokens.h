// Added tokens, such as <|im_start|>: strings that are matched whole and given their ids before BPE sees the text.
#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "models/support/step_budget.h"
#include "models/tokenizer/bpe.h"
#include "models/tokenizer/tainted_text.h"

namespace hardwire {

struct AddedToken {
  std::string content;
  int32_t id = 0;
  bool special = false;      // Left out of a reply's text, and never matched in a user's chat message.
  bool normalized = false;   // Matched after the normalizer has run.
  bool single_word = false;  // Not matched inside a word.
  bool lstrip = false;       // Absorbs the white space before the token.
  bool rstrip = false;       // Absorbs the white space after the token.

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

// Finds added tokens in a text.
class AddedTokens {
 public:
  // An added token, or the text between two added tokens if `token` is null.
  struct Segment {
    std::string_view text;
    const AddedToken* token = nullptr;
  };

  // `pattern` is the text to match: the token's content, normalized if the token asks for that.
  void add(const std::string& pattern, const AddedToken& token);

  // The leftmost match wins, and then the longest. A special token, or one whose content is in `control_tokens`, stays
  // text if any of its bytes is tainted. With `splits_special`, a special token always stays text.
  void split(const TaintedText& source, bool splits_special, const std::set<std::string>& control_tokens,
             StepBudget& budget, const std::function<void(const Segment&)>& take) const;

 private:
  using ByPattern = std::map<std::string, AddedToken, std::less<>>;

  const ByPattern::value_type* longest_prefix(std::string_view text, StepBudget& budget) const;

  ByPattern by_pattern_;
  std::bitset<256> first_bytes_;
};

}  // namespace hardwire
