#include "models/tokenizer/chat_template.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/json.h"
#include "models/tokenizer/jinja.h"
#include "models/tokenizer/limits.h"
#include "models/tokenizer/pipeline.h"
#include "models/tokenizer/unicode.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr size_t kMaxConfigBytes = 64 * kMiB;
constexpr size_t kMaxMessages = 65'536;

Json config_or_empty(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) ? parse_json(read_text(path, kMaxConfigBytes), path.string()) : Json::object();
}

// `chat_template` is a string, or a list of named templates of which a plain chat takes "default".
jinja::Template template_in(const Json& config, const fs::path& config_path) {
  const std::string source = fmt::format("{}: chat_template", config_path.string());
  if (!config.contains("chat_template") || config.at("chat_template").is_null()) {
    throw InputError(fmt::format("{} has no chat template, neither in {} nor in {}", config_path.parent_path().string(),
                                 kChatTemplateFile, kTokenizerConfigFile),
                     "give a plain prompt, or use the model's instruct version");
  }
  const Json& entry = config.at("chat_template");
  if (!entry.is_array()) return {entry.get<std::string>(), source};
  for (const Json& named : entry) {
    if (named.at("name") == "default") return {named.at("template").get<std::string>(), source};
  }
  throw InputError(source + " lists no template named `default`", "rename the one that a chat should use");
}

// A special token is a string, or an object with its flags and `content`.
jinja::Fields special_tokens_in(Json config, const fs::path& folder) {
  if (!config.contains("added_tokens_decoder")) {  // An older checkpoint, whose own file of special tokens wins.
    const Json named = config_or_empty(folder / kSpecialTokensFile);
    if (!named.is_object()) throw InputError((folder / kSpecialTokensFile).string() + " is not a JSON object");
    config.update(named);
  }
  jinja::Fields tokens;
  for (const auto& [key, entry] : config.items()) {
    const Json& content = entry.contains("content") ? entry.at("content") : entry;
    if (key.ends_with("_token") && content.is_string()) tokens.emplace_back(key, content.get<std::string>());
  }
  return tokens;
}

}  // namespace

struct ChatTemplate::Parsed {
  jinja::Template program;
  jinja::Fields special_tokens;
};

ChatTemplate::ChatTemplate(const fs::path& folder) {
  const fs::path config_path = folder / kTokenizerConfigFile, own_path = folder / kChatTemplateFile;
  std::error_code ignored;
  try {
    const Json config = config_or_empty(config_path);
    parsed_ = std::make_shared<Parsed>(
        Parsed{fs::exists(own_path, ignored)
                   ? jinja::Template(read_text(own_path, jinja::kMaxTemplateBytes), own_path.string())
                   : template_in(config, config_path),
               special_tokens_in(config, folder)});
  } catch (const Json::exception& error) {
    refuse_damaged(config_path, error);
  } catch (const jinja::Failure& failure) {
    refuse_damaged(config_path, failure);
  }
}

std::string ChatTemplate::render(const std::vector<ChatMessage>& messages) const {
  if (messages.empty()) throw InputError("the conversation has no messages");
  check_limit("the conversation", messages.size(), "messages", kMaxMessages);
  jinja::Fields variables = parsed_->special_tokens;
  try {
    jinja::List list;
    list.reserve(messages.size());
    for (const auto& [role, content] : messages) {
      require_utf8(role, fmt::format("the role of message {}", list.size() + 1));
      require_utf8(content, fmt::format("message {}", list.size() + 1));
      list.emplace_back(jinja::Fields{{"role", role}, {"content", content}});
    }
    variables.insert(variables.end(),
                     {{"messages", list}, {"add_generation_prompt", true}, {"tools", {}}, {"documents", {}}});
  } catch (const jinja::Failure& failure) {
    throw InputError(fmt::format("the conversation is too long: {}", failure.what()));
  }
  return parsed_->program.render(variables);
}

std::vector<int32_t> ChatTemplate::encode(const std::vector<ChatMessage>& messages, const Tokenizer& tokenizer) const {
  std::vector<int32_t> ids = tokenizer.encode(render(messages), SpecialTokens::kOmit);
  if (const auto bos = tokenizer.bos_id(); bos && (ids.empty() || ids.front() != *bos)) ids.insert(ids.begin(), *bos);
  return ids;
}

}  // namespace hardwire
