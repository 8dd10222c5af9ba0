#include "runtime/server/logprobs.h"

#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "models/support/unicode.h"

namespace hardwire {
namespace {

// Several tokens can have the same text: every partial character is U+FFFD. The likeliest such token is listed.
Json top_of(const TokenScore& score, const Tokenizer& tokenizer) {
  if (!score.logprob) return nullptr;
  Json top = Json::object();
  for (const auto& [id, value] : score.best) top.emplace(tokenizer.token_text(id), value);
  top.emplace(tokenizer.token_text(score.id), *score.logprob);
  return top;
}

Json entry_of(const Logprob& token, const Tokenizer& tokenizer) {
  const std::string_view bytes = tokenizer.token_bytes(token.id);
  return {{"token", tokenizer.token_text(token.id)},
          {"logprob", token.value},
          {"bytes", std::vector<uint8_t>(bytes.begin(), bytes.end())}};
}

}  // namespace

Json text_logprobs(std::span<const TokenScore> scores, const Tokenizer& tokenizer, int64_t& offset) {
  Json offsets, values, tokens, tops;
  for (const TokenScore& score : scores) {
    const std::string text = tokenizer.token_text(score.id);
    offsets.push_back(offset);
    for_each_character(text, [&](std::string_view /*character*/) { ++offset; });
    values.push_back(score.logprob ? Json(*score.logprob) : Json());
    tokens.push_back(text);
    tops.push_back(top_of(score, tokenizer));
  }
  return {{"text_offset", std::move(offsets)},
          {"token_logprobs", std::move(values)},
          {"tokens", std::move(tokens)},
          {"top_logprobs", std::move(tops)}};
}

Json chat_logprobs(std::span<const TokenScore> scores, const Tokenizer& tokenizer) {
  Json content;
  for (const TokenScore& score : scores) {
    Json entry = entry_of({score.id, score.logprob.value_or(0)}, tokenizer);
    Json& top = entry["top_logprobs"] = Json::array();
    for (const Logprob& other : score.best) top.push_back(entry_of(other, tokenizer));
    content.push_back(std::move(entry));
  }
  return {{"content", std::move(content)}, {"refusal", nullptr}};
}

}  // namespace hardwire
