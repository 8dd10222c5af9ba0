// The files of a tokenizer's folder, which is a checkpoint or the tokenizer/ of a chip image.
#pragma once

#include <exception>
#include <filesystem>
#include <string_view>

#include "models/support/json.h"

namespace hardwire {

inline constexpr std::string_view kTokenizerFile = "tokenizer.json";
inline constexpr std::string_view kTokenizerConfigFile = "tokenizer_config.json";
inline constexpr std::string_view kSpecialTokensFile = "special_tokens_map.json";
inline constexpr std::string_view kAddedTokensFile = "added_tokens.json";
inline constexpr std::string_view kChatTemplateFile = "chat_template.jinja";
inline constexpr std::string_view kGenerationConfigFile = "generation_config.json";
inline constexpr std::string_view kModelConfigFile = "config.json";  // Its model_type can choose the tokenizer's class.
inline constexpr std::string_view kTokenizerFolderFiles[] = {
    kTokenizerFile,    kTokenizerConfigFile,  kSpecialTokensFile, kAddedTokensFile,
    kChatTemplateFile, kGenerationConfigFile, kModelConfigFile};

bool is_present(const std::filesystem::path& path);

// The JSON object in a file, or an empty object if there is no such file.
Json object_or_empty(const std::filesystem::path& path);

// Null if it is absent.
const Json& field(const Json& object, const char* key);

// Throws the InputError for a file whose JSON lacks what was asked of it.
[[noreturn]] void refuse_damaged(const std::filesystem::path& path, const std::exception& error);

}  // namespace hardwire
