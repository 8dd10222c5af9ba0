// What tokenizer.json and the files beside it describe, in the order that a text meets it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "models/tokenizer/added_tokens.h"
#include "models/tokenizer/bpe.h"
#include "models/tokenizer/steps.h"

namespace hardwire {

struct TokenizerPipeline {
  std::filesystem::path path;  // For messages.

  AddedTokens raw_tokens;
  std::vector<Rewriter> normalizers;
  AddedTokens normalized_tokens;
  std::vector<Splitter> splitters;
  Bpe bpe;
  std::vector<int32_t> ids_before, ids_after;
  bool splits_special_tokens = false;  // They are text, wherever they are spelled.

  std::vector<std::string> bytes_of_id;
  std::vector<bool> is_special;  // By id, as far as the last special token.
  std::optional<int32_t> eos_id;
  bool drops_opening_space = false;
};

// Refuses by name whatever would change the ids or the text and is not implemented.
TokenizerPipeline read_pipeline(const std::filesystem::path& folder);

}  // namespace hardwire
