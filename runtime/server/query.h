// Reads the body of an OpenAI completion request. docs/serve.md lists the parameters.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/chip/design.h"
#include "models/tokenizer/chat_template.h"
#include "runtime/engine/request.h"
#include "runtime/server/api_error.h"

namespace hardwire {

struct Query {
  bool chat = false, stream = false, include_usage = false;
  Request request;
  std::vector<std::string> stops;
};

// Threads may share one.
class QueryReader {
 public:
  // The design must outlive it. A model whose chat template is missing or unsupported can still complete text.
  QueryReader(const Design& design, const std::filesystem::path& tokenizer_folder);

  // Throws ApiError, unless the card can run the request just as it was asked for.
  Query read(std::string_view body, bool chat) const;

  const Tokenizer& tokenizer() const { return tokenizer_; }

 private:
  const Design& design_;
  Tokenizer tokenizer_;
  std::optional<ChatTemplate> template_;
  std::string why_no_chat_;
};

}  // namespace hardwire
