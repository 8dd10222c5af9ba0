// The changes that `transformers` 5 makes to tokenizer.json from the files beside it: more added tokens, and a
// tokenizer class that may replace the steps.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/support/json.h"
#include "models/tokenizer/added_tokens.h"

namespace hardwire {

struct TokenizerClass;

class TokenizerConfig {
 public:
  // Any of the files may be absent. A damaged file, or a class that is not implemented, is an InputError.
  explicit TokenizerConfig(const std::filesystem::path& folder);

  const Json& chat_template() const;  // Null if there is none.
  const std::optional<std::set<std::string>>& chat_control_tokens() const { return control_tokens_; }

  // The special tokens that have a name, such as bos_token.
  using NamedTokens = std::vector<std::pair<std::string, AddedToken>>;
  const NamedTokens& named_tokens() const { return named_; }
  std::optional<std::string> named_token(std::string_view name) const;

  bool splits_special_tokens() const;
  bool always_adds_bos() const;  // If true, the post-processor is ignored.

  // Puts the class's own steps, if it has any, into the contents of tokenizer.json.
  void rebuild(Json& tokenizer) const;

  // All the added tokens, in the order in which new tokens get their ids. If a token repeats, its last flags apply.
  std::vector<AddedToken> added_tokens(const std::vector<AddedToken>& in_tokenizer_file) const;

 private:
  void read_special_tokens(const Json& special_tokens_map);
  void read_listed_tokens(const Json& added_tokens_file);

  Json config_;
  const TokenizerClass* class_ = nullptr;
  bool fixes_mistral_regex_ = false;
  NamedTokens named_;
  std::vector<AddedToken> extra_;   // Special tokens that have no name.
  std::vector<AddedToken> listed_;  // From added_tokens_decoder, or else from added_tokens.json.
  std::optional<std::set<std::string>> control_tokens_;
};

// `entry` is an object with `content` and flags, or a string, which stands for a special token.
AddedToken read_added_token(const Json& entry);

}  // namespace hardwire
