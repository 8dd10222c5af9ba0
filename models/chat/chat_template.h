// Turns a conversation into the prompt format that a model was trained on, exactly as `transformers` does.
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

struct ChatTemplateDescription;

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
  // Throws an InputError if the template has a mistake, or uses a part of Jinja that is not implemented.
  explicit ChatTemplate(const ChatTemplateDescription& description);

  // Reads the folder's chat_template.jinja, or else the template in its tokenizer_config.json. A missing or unsupported
  // template is an InputError, so make a ChatTemplate only when a chat needs one.
  explicit ChatTemplate(const std::filesystem::path& folder);

  // Bad options, or a conversation that the template rejects, are an InputError.
  std::string render(const std::vector<ChatMessage>& messages, const ChatOptions& options = {}) const;

  // The ids of the rendered text, with no BOS added. Only the template can write a special token or a turn marker. If a
  // content, a name or chat_template_kwargs spells any part of such a token, the token is encoded as plain text.
  std::vector<int32_t> encode(const std::vector<ChatMessage>& messages, const Tokenizer& tokenizer,
                              const ChatOptions& options = {}) const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace hardwire
