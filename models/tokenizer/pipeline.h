// What tokenizer.json describes, in the order that a text meets it.
#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "models/tokenizer/added_tokens.h"
#include "models/tokenizer/bpe.h"
#include "models/tokenizer/steps.h"

namespace hardwire {

inline constexpr std::string_view kTokenizerFile = "tokenizer.json";
inline constexpr std::string_view kTokenizerConfigFile = "tokenizer_config.json";
inline constexpr std::string_view kSpecialTokensFile = "special_tokens_map.json";
inline constexpr std::string_view kChatTemplateFile = "chat_template.jinja";

struct TokenizerPipeline {
  std::filesystem::path path;  // For messages.

  AddedTokens raw_tokens;
  std::vector<Rewriter> normalizers;
  AddedTokens normalized_tokens;
  std::vector<Splitter> splitters;
  Bpe bpe;
  std::vector<int32_t> ids_before, ids_after;

  std::vector<std::string> bytes_of_id;  // Empty for a special token.
  bool drops_opening_space = false;
};

// Refuses by name whatever would change the ids or the text and is not implemented.
TokenizerPipeline read_pipeline(const std::filesystem::path& path);

// Throws the InputError for a file whose JSON lacks what was asked of it.
[[noreturn]] void refuse_damaged(const std::filesystem::path& path, const std::exception& error);

}  // namespace hardwire
