// Text to token ids and back, as AutoTokenizer in `transformers` does it. docs/text.md lists what is supported.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hardwire {

class TaintedText;
struct TokenizerDescription;
struct TokenizerPipeline;

// Whether a text gets the special tokens that the tokenizer's post-processor puts around it, such as BOS.
enum class SpecialTokens { kAdd, kOmit };

// Immutable: copies are cheap, and threads may share one.
class Tokenizer {
 public:
  // Throws an InputError if the description breaks a limit, or uses an id that no token has.
  explicit Tokenizer(TokenizerDescription description);

  // Reads the folder's tokenizer.json and the files beside it. A damaged or unsupported file is an InputError.
  explicit Tokenizer(const std::filesystem::path& folder);

  static bool exists_in(const std::filesystem::path& folder);

  // The files in `folder` that Tokenizer, ChatTemplate and GenerationConfig read, for a chip image to copy.
  static std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);

  // Invalid UTF-8 is an InputError. A special token that is spelled in the text becomes its id either way.
  std::vector<int32_t> encode(std::string_view text, SpecialTokens special = SpecialTokens::kAdd) const;

  // The ids of a rendered chat, with no BOS added. A special token, or an added token listed in `control_tokens`, is
  // encoded as plain text if a user wrote any of its bytes.
  std::vector<int32_t> encode_chat(const TaintedText& text, const std::set<std::string>& control_tokens) const;

  // The added tokens that `text` spells, except those that are only white space.
  std::set<std::string> added_tokens_in(const std::string& text) const;

  // The text of `ids` without special tokens. It equals the joined chunks of a TextStream.
  std::string decode(std::span<const int32_t> ids) const;

  // One token alone, as log-probabilities list it. A special token is spelled out, an opening space is kept, and a
  // padding id gives nothing. The bytes may hold part of a character, for which the text has U+FFFD.
  std::string_view token_bytes(int32_t id) const;
  std::string token_text(int32_t id) const;

  // One more than the highest id. Embedding rows from here on are padding.
  int32_t id_count() const;

  // The token that `encode` puts before every text.
  std::optional<int32_t> bos_id() const;

  // The token that the tokenizer's files name as `eos_token`.
  std::optional<int32_t> eos_id() const;

 private:
  friend class TextStream;
  std::shared_ptr<const TokenizerPipeline> pipeline_;
};

// Decodes a reply a token at a time. Every chunk is valid UTF-8, and the chunks join to the whole reply.
// Special tokens and padding ids give no text; bytes that form no character give U+FFFD.
class TextStream {
 public:
  // Llama 2's decoder drops the space that opens a text. A reply that continues the text of `prompt` keeps it.
  explicit TextStream(const Tokenizer& tokenizer, std::span<const int32_t> prompt = {});

  // The characters that this token completes, which may be none.
  std::string push(int32_t id);

  // The last chunk: U+FFFD if the reply ended inside a character, and otherwise empty.
  std::string finish();

 private:
  std::shared_ptr<const TokenizerPipeline> pipeline_;
  std::string pending_;
  bool at_start_ = true;
};

}  // namespace hardwire
