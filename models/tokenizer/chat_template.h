// A conversation as the prompt that a model was trained on, as `transformers` renders it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "models/tokenizer/tokenizer.h"

namespace hardwire {

struct ChatMessage {
  std::string role;
  std::string content;
};

// Immutable: copies are cheap, and threads may share one.
class ChatTemplate {
 public:
  // Reads the folder's chat_template.jinja, or else the template in its tokenizer_config.json.
  // One that is missing or unsupported is an InputError, so make a ChatTemplate only when a chat needs it.
  explicit ChatTemplate(const std::filesystem::path& folder);

  // Ends with the opening of the assistant's turn. A conversation that the template rejects is an InputError.
  std::string render(const std::vector<ChatMessage>& messages) const;

  // The ids of that text. If the tokenizer uses a BOS they start with one, whether or not the template writes it.
  std::vector<int32_t> encode(const std::vector<ChatMessage>& messages, const Tokenizer& tokenizer) const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace hardwire
