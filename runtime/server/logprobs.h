// Formats log-probabilities in the two shapes of the OpenAI API.
#pragma once

#include <cstdint>
#include <span>

#include "models/support/json.h"
#include "models/tokenizer/tokenizer.h"
#include "runtime/server/scorer.h"

namespace hardwire {

// For /v1/completions. `offset` counts the characters of the reply's tokens, and is advanced past `scores`.
Json text_logprobs(std::span<const TokenScore> scores, const Tokenizer& tokenizer, int64_t& offset);

// For /v1/chat/completions.
Json chat_logprobs(std::span<const TokenScore> scores, const Tokenizer& tokenizer);

}  // namespace hardwire
