// Reads the body of an OpenAI completion request, with vLLM's additions. docs/serve.md lists the parameters.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/chat/chat_template.h"
#include "models/image/design.h"
#include "models/tokenizer/generation_config.h"
#include "runtime/engine/request.h"
#include "runtime/server/api_error.h"

namespace hardwire {

class RequestFields;

struct QueryPrompt {
  Request request;   // Its `max_tokens` is 0 if the query only echoes.
  std::string echo;  // The prompt's text, if the query echoes.
};

struct Query {
  bool chat = false, echo = false, stream = false, include_usage = false, continuous_usage = false;
  std::optional<int> logprobs;  // How many of the likeliest tokens each score lists.
  std::vector<std::string> stops;
  std::vector<QueryPrompt> prompts;
  int concurrent_prompts = 1;  // Chosen so that a query takes at most half of the card's slots and KV cache.

  int adapter() const { return prompts.front().request.adapter; }
};

// Threads may share a reader.
class QueryReader {
 public:
  // `design` must outlive the reader. A model whose chat template is missing or unsupported can still complete text.
  // Warns of each default in the model's generation_config.json that the chip cannot apply.
  QueryReader(const Design& design, const std::filesystem::path& tokenizer_folder,
              std::vector<std::string> adapters = {});

  // By Request::adapter: the model's name, and then its adapters'.
  const std::vector<std::string>& models() const { return models_; }

  // Throws ApiError, unless the card can run every prompt.
  Query read(std::string_view body, bool chat) const;

  // The responses of vLLM's /tokenize and /detokenize.
  std::string tokenize(std::string_view body) const;
  std::string detokenize(std::string_view body) const;

  const Tokenizer& tokenizer() const { return tokenizer_; }

  // The limit on the tokens of a prompt and its reply together.
  int max_model_len() const;

 private:
  Request settings_of(RequestFields& fields) const;
  int adapter_of(RequestFields& fields) const;
  std::vector<int> read_chat(RequestFields& fields) const;
  std::vector<QueryPrompt> read_prompts(RequestFields& fields, const Request& settings, bool echo) const;
  void set_limit(Request& request, std::optional<int> limit, bool chat, bool ignore_eos) const;

  const Design& design_;
  std::vector<std::string> models_;
  Tokenizer tokenizer_;
  GenerationConfig defaults_;
  std::optional<ChatTemplate> template_;
  std::string template_error_;
};

}  // namespace hardwire
