#include "models/tokenizer/added_tokens.h"

#include <algorithm>
#include <iterator>

#include "models/support/regex.h"
#include "models/support/unicode.h"

namespace hardwire {
namespace {

constexpr size_t kSearchSteps = 16;  // Charged to the budget for each look-up in the map.

bool is_word_character(std::string_view character) {
  static const Regex word(R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}])");
  return word.occurs_in(character);
}

}  // namespace

int32_t AddedTokenIds::id_of(const std::string& content) {
  const int32_t id = ids_.try_emplace(content, bpe_.find(content).value_or(next_id_)).first->second;
  next_id_ = std::max(next_id_, id + 1);
  return id;
}

void AddedTokens::add(const std::string& pattern, const AddedToken& token) {
  if (pattern.empty()) return;
  first_bytes_.set(static_cast<uint8_t>(pattern[0]));
  by_pattern_.emplace(pattern, token);
}

// Tries the last pattern that sorts at or before the text. If that pattern is not a prefix of the text, any match lies
// within the prefix that the two share, so the search repeats on that prefix.
const AddedTokens::ByPattern::value_type* AddedTokens::longest_prefix(std::string_view text, StepBudget& budget) const {
  if (!first_bytes_[static_cast<uint8_t>(text[0])]) return nullptr;
  for (auto after = by_pattern_.upper_bound(text); after != by_pattern_.begin();
       after = by_pattern_.upper_bound(text)) {
    const auto& entry = *std::prev(after);
    text = text.substr(0, std::ranges::mismatch(text, entry.first).in1 - text.begin());
    budget.spend(kSearchSteps + text.size());
    if (text.size() == entry.first.size()) return &entry;
  }
  return nullptr;
}

void AddedTokens::split(const TaintedText& source, bool splits_special, const std::set<std::string>& control_tokens,
                        StepBudget& budget, const std::function<void(const Segment&)>& take) const {
  const std::string_view text = source.bytes();
  const auto is_reserved = [&](const AddedToken& token) {
    return token.special || control_tokens.contains(token.content);
  };
  size_t done = 0;
  for (size_t at = 0; at < text.size();) {
    const auto* match = longest_prefix(text.substr(at), budget);
    if (match && is_reserved(match->second) && source.is_tainted(text.substr(at, match->first.size()))) {
      // A shorter token may end before the taint starts, and the template's next token may start where the taint ends.
      const std::string_view run = source.opening_run(text.substr(at, match->first.size()));
      if (source.is_tainted(run)) {
        at += run.size();
        continue;
      }
      match = longest_prefix(run, budget);
    }
    if (!match) {
      ++at;
      continue;
    }
    const AddedToken* token = &match->second;
    std::string_view before = text.substr(0, at);
    at += match->first.size();
    std::string_view after = text.substr(at);
    if (token->special && splits_special) continue;
    if (token->single_word &&
        (is_word_character(last_character(before)) || is_word_character(first_character(after)))) {
      continue;
    }
    if (token->lstrip) before = strip_back(before, is_white_space);
    if (token->rstrip) after = strip_front(after, is_white_space);
    budget.spend(text.size() - before.size() - after.size());
    if (before.size() > done) take({before.substr(done)});
    take({.token = token});
    done = text.size() - after.size();
  }
  if (done < text.size()) take({text.substr(done)});
}

}  // namespace hardwire
