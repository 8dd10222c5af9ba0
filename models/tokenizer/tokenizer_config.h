// What `transformers` 5 lays over tokenizer.json from the files beside it: more tokens, and a class that may put its
// own steps in place of the file's.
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
  // Any of the files may be absent. One that is damaged, or a class that is not implemented, is an InputError.
  explicit TokenizerConfig(const std::filesystem::path& folder);

  const Json& chat_template() const;  // Null if there is none.
  const std::optional<std::set<std::string>>& chat_control_tokens() const { return control_tokens_; }

  // bos_token and its kin, by name.
  using NamedTokens = std::vector<std::pair<std::string, AddedToken>>;
  const NamedTokens& named_tokens() const { return named_; }
  std::optional<std::string> named_token(std::string_view name) const;

  bool splits_special_tokens() const;
  bool always_adds_bos() const;  // Whatever the post-processor is.

  // Puts the class's own steps, if it has any, into the contents of tokenizer.json.
  void rebuild(Json& tokenizer) const;

  // All the added tokens, in the order that gives new ones their ids. A later one replaces the flags of an earlier.
  std::vector<AddedToken> added_tokens(const std::vector<AddedToken>& in_tokenizer_file) const;

 private:
  void read_special_tokens(const Json& special_tokens_map);
  void read_listed_tokens(const Json& added_tokens_file);

  Json config_;
  const TokenizerClass* class_ = nullptr;
  bool fixes_mistral_regex_ = false;
  NamedTokens named_;
  std::vector<AddedToken> extra_;   // Special tokens that have no name.
  std::vector<AddedToken> listed_;  // Those of added_tokens_decoder, or else of added_tokens.json.
  std::optional<std::set<std::string>> control_tokens_;
};

// A string, which is a special token, or an object with `content` and flags.
AddedToken read_added_token(const Json& entry);

}  // namespace hardwire
