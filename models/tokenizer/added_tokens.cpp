#include "models/tokenizer/added_tokens.h"

#include <utility>

#include "models/tokenizer/regex.h"
#include "models/tokenizer/unicode.h"

namespace hardwire {
namespace {

bool is_word_character(std::string_view character) {
  static const Regex word(R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}])");
  return word.occurs_in(character);
}

}  // namespace

void AddedTokens::add(AddedToken token) {
  if (token.content.empty()) return;
  auto& tokens = by_first_byte_[static_cast<uint8_t>(token.content[0])];
  tokens.push_back(std::move(token));
}

const AddedToken* AddedTokens::longest_opening(std::string_view text) const {
  const AddedToken* longest = nullptr;
  for (const AddedToken& token : by_first_byte_[static_cast<uint8_t>(text[0])]) {
    if (text.starts_with(token.content) && (!longest || token.content.size() > longest->content.size())) {
      longest = &token;
    }
  }
  return longest;
}

std::vector<AddedTokens::Segment> AddedTokens::split(std::string_view text) const {
  std::vector<Segment> segments;
  size_t done = 0;
  for (size_t at = 0; at < text.size();) {
    const AddedToken* token = longest_opening(text.substr(at));
    if (!token) {
      ++at;
      continue;
    }
    std::string_view before = text.substr(0, at);
    at += token->content.size();
    std::string_view after = text.substr(at);
    if (token->single_word &&
        (is_word_character(last_character(before)) || is_word_character(first_character(after)))) {
      continue;
    }
    if (token->lstrip) before = strip_back(before, is_white_space);
    if (token->rstrip) after = strip_front(after, is_white_space);
    if (before.size() > done) segments.push_back({before.substr(done)});
    segments.push_back({.id = token->id});
    done = text.size() - after.size();
  }
  if (done < text.size()) segments.push_back({text.substr(done)});
  return segments;
}

}  // namespace hardwire
