// A conversation as the prompt that a model was trained on, as `transformers` renders it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/support/json.h"
#include "models/tokenizer/tokenizer.h"

namespace hardwire {

struct ChatMessage {
  std::string role;  // Trusted, because templates build special tokens from it, as in '<|' + role + '|>'.
  std::string content;
  std::optional<std::string> name;
};

// Named as in `transformers` and vLLM.
struct ChatOptions {
  bool add_generation_prompt = true;           // Ends with the opening of the assistant's turn.
  bool continue_final_message = false;         // Ends inside the last message. Needs add_generation_prompt to be false.
  const Json* chat_template_kwargs = nullptr;  // An object of more variables, such as Qwen3's enable_thinking.
};

// Immutable: copies are cheap, and threads may share one.
class ChatTemplate {
 public:
  // Reads the folder's chat_template.jinja, or else the template in its tokenizer_config.json.
  // One that is missing or unsupported is an InputError, so make a ChatTemplate only when a chat needs it.
  explicit ChatTemplate(const std::filesystem::path& folder);

  // Bad options, or a conversation that the template rejects, are an InputError.
  std::string render(const std::vector<ChatMessage>& messages, const ChatOptions& options = {}) const;

  // The ids of that text, to which no BOS is added. Only the template can write a special token: one that a content,
  // a name or chat_template_kwargs spells, in whole or in part, is encoded as plain text.
  std::vector<int32_t> encode(const std::vector<ChatMessage>& messages, const Tokenizer& tokenizer,
                              const ChatOptions& options = {}) const;

 private:
  TaintedText render_tainted(const std::vector<ChatMessage>& messages, const ChatOptions& options) const;

  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace hardwire
