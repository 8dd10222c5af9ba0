// The names of the text-related files in a model's folder, which is a checkpoint or the tokenizer/ of a chip image.
#pragma once

#include <string_view>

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

}  // namespace hardwire
