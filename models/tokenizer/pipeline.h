// A tokenizer's description, checked against the limits and indexed for encoding and decoding.
#pragma once

#include <string>
#include <vector>

#include "models/tokenizer/added_tokens.h"
#include "models/tokenizer/description.h"

namespace hardwire {

struct TokenizerPipeline : TokenizerDescription {
  // Throws an InputError that names `source` if the description breaks a limit or uses an id that no token has.
  explicit TokenizerPipeline(TokenizerDescription description);

  AddedTokens raw_tokens;         // Matched before the normalizers run.
  AddedTokens normalized_tokens;  // Matched after the normalizers have run.
  AddedTokens visible_tokens;     // Every added token but white space, as written and with no flags.
  std::vector<std::string> bytes_of_id;
  std::vector<bool> is_special;  // By id. It ends at the last special token.
};

}  // namespace hardwire
