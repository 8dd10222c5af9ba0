// Applies a model's generation defaults to a request. The engine cannot, because it knows nothing of tokenizers.
#pragma once

#include "models/image/design.h"
#include "models/tokenizer/generation_config.h"
#include "runtime/engine/request.h"

namespace hardwire {

// Makes the reply end where the model's authors intend: at one of the model's stop tokens, unless `ignore_eos`, and at
// the end of the model's context. Set the prompt and `max_tokens` first. Throws InputError if the prompt fills the
// context. Stop strings are matched on the host, by ReplyText.
void apply_generation_defaults(const Design& design, const GenerationConfig& config, bool ignore_eos, Request& request);

}  // namespace hardwire
