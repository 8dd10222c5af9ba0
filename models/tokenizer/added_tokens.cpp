#include "models/tokenizer/added_tokens.h"

#include <algorithm>
#include <iterator>

#include "models/support/regex.h"
#include "models/support/unicode.h"

namespace hardwire {
namespace {

constexpr size_t kSearchSteps = 16;  // What a look into the map costs.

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

void AddedTokens::add(const AddedToken& token) {
  if (token.content.empty()) return;
  first_bytes_.set(static_cast<uint8_t>(token.content[0]));
  by_content_.emplace(token.content, token);
}

// If the last token that sorts before the text does not open it, only one within what the two share can.
const AddedToken* AddedTokens::longest_opening(std::string_view text, StepBudget& budget) const {
  if (!first_bytes_[static_cast<uint8_t>(text[0])]) return nullptr;
  for (auto after = by_content_.upper_bound(text); after != by_content_.begin();
       after = by_content_.upper_bound(text)) {
    const AddedToken& token = std::prev(after)->second;
    text = text.substr(0, std::ranges::mismatch(text, token.content).in1 - text.begin());
    budget.spend(kSearchSteps + text.size());
    if (text.size() == token.content.size()) return &token;
  }
  return nullptr;
}

void AddedTokens::split(const TaintedText& source, bool splits_special, StepBudget& budget,
                        const std::function<void(const Segment&)>& take) const {
  const std::string_view text = source.bytes();
  size_t done = 0;
  for (size_t at = 0; at < text.size();) {
    const AddedToken* token = longest_opening(text.substr(at), budget);
    if (token && (token->special || token->is_control) && source.is_tainted(text.substr(at, token->content.size()))) {
      // A shorter token may end before the taint starts, and the template's next token may start where the taint ends.
      const std::string_view run = source.opening_run(text.substr(at, token->content.size()));
      if (source.is_tainted(run)) {
        at += run.size();
        continue;
      }
      token = longest_opening(run, budget);
    }
    if (!token) {
      ++at;
      continue;
    }
    std::string_view before = text.substr(0, at);
    at += token->content.size();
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
    take({.id = token->id});
    done = text.size() - after.size();
  }
  if (done < text.size()) take({text.substr(done)});
}

}  // namespace hardwire
