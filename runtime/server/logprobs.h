// Scores in the two shapes that the OpenAI API gives them.
#pragma once

#include <cstdint>
#include <span>

#include "models/support/json.h"
#include "models/tokenizer/tokenizer.h"
#include "runtime/server/scorer.h"

namespace hardwire {

// For /v1/completions. `offset` counts the characters of the reply's tokens, and is advanced past these.
Json text_logprobs(std::span<const TokenScore> scores, const Tokenizer& tokenizer, int64_t& offset);

// For /v1/chat/completions.
Json chat_logprobs(std::span<const TokenScore> scores, const Tokenizer& tokenizer);

}  // namespace hardwire
