#include "models/chat/chat_template.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>

#include "models/chat/jinja.h"
#include "models/chat/jinja_lexer.h"
#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/unicode.h"
#include "models/tokenizer/files.h"
#include "models/tokenizer/limits.h"
#include "models/tokenizer/tokenizer_config.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr size_t kMaxMessages = 65'536;
constexpr size_t kMaxKwargs = 1024;

// Marks the end of a message that is to be continued. Its last space shows whether the template trims the message.
constexpr std::string_view kContinueTag = "CONTINUE_FINAL_MESSAGE_TAG ";

// `chat_template` is a string, or a list of named templates of which a plain chat takes "default".
jinja::Template template_in(const Json& entry, const fs::path& config_path) {
  const std::string source = fmt::format("{}: chat_template", config_path.string());
  if (entry.is_null()) {
    throw InputError(fmt::format("{} has no chat template, neither in {} nor in {}", config_path.parent_path().string(),
                                 kChatTemplateFile, kTokenizerConfigFile),
                     "give a plain prompt, or use the model's instruct version");
  }
  if (!entry.is_array()) return {entry.get<std::string>(), source};
  for (const Json& named : entry) {
    if (named.at("name") == "default") return {named.at("template").get<std::string>(), source};
  }
  throw InputError(source + " lists no template named `default`", "rename the one that a chat should use");
}

TaintedText from_user(const std::string& text, const std::string& source) {
  require_utf8(text, source);
  return {text, true};
}

jinja::Value kwarg_value(const Json& json, const std::string& source) {
  if (json.is_null()) return {};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return from_user(json.get<std::string>(), source);
  if (json.is_array()) {
    jinja::List items;
    items.reserve(json.size());
    for (const Json& item : json) items.push_back(kwarg_value(item, source));
    return items;
  }
  if (json.is_object()) {
    jinja::Fields fields;
    for (const auto& [key, item] : json.items()) fields.emplace_back(from_user(key, source), kwarg_value(item, source));
    return fields;
  }
  if (json.is_number_float() || json.get<double>() >= 0x1p63 || json.get<double>() <= -0x1p63) {
    throw InputError(fmt::format("{} holds {}, and a template's numbers must be 64-bit integers", source, json.dump()),
                     "give the number as a string");
  }
  return json.get<int64_t>();
}

void assign_kwargs(const Json& kwargs, jinja::Fields& variables) {
  if (kwargs.is_null()) return;
  if (!kwargs.is_object()) throw InputError("chat_template_kwargs is not a JSON object");
  check_limit("chat_template_kwargs", kwargs.size(), "keys", kMaxKwargs);
  for (const char* name : {"messages", "add_generation_prompt", "continue_final_message", "chat_template"}) {
    if (kwargs.contains(name)) throw InputError(fmt::format("chat_template_kwargs cannot set `{}`", name));
  }
  for (const auto& [name, value] : kwargs.items()) {
    jinja::assign(variables, name, kwarg_value(value, "chat_template_kwargs." + shortened(name)));
  }
}

jinja::List message_values(const std::vector<ChatMessage>& messages, bool tags_last) {
  jinja::List list;
  list.reserve(messages.size());
  for (const ChatMessage& message : messages) {
    const std::string source = fmt::format("message {}", list.size() + 1);
    require_utf8(message.role, "the role of " + source);
    TaintedText content = from_user(message.content, source);
    if (tags_last && &message == &messages.back()) content += std::string(kContinueTag);
    jinja::Fields fields = {{"role", message.role}, {"content", std::move(content)}};
    if (message.name) fields.emplace_back("name", from_user(*message.name, "the name of " + source));
    list.emplace_back(std::move(fields));
  }
  return list;
}

TaintedText cut_at_tag(const TaintedText& chat, std::string_view last_content) {
  const auto strip_end = [](std::string_view text) { return strip_back(text, jinja::is_python_space); };
  const std::string_view text = chat.bytes(), content = strip_front(strip_end(last_content), jinja::is_python_space);
  const size_t at = text.rfind(strip_end(kContinueTag));
  if (at == std::string_view::npos || find_text(text, content) == std::string_view::npos) {
    throw InputError("continue_final_message is set, but the chat template drops or rewrites the last message",
                     "write the conversation out yourself and give it as a plain prompt");
  }
  return chat.slice(text.substr(at).starts_with(kContinueTag) ? text.substr(0, at) : strip_end(text.substr(0, at)));
}

}  // namespace

struct ChatTemplate::Parsed {
  jinja::Template program;
  jinja::Fields special_tokens;
};

ChatTemplate::ChatTemplate(const fs::path& folder) {
  const fs::path config_path = folder / kTokenizerConfigFile, own_path = folder / kChatTemplateFile;
  const TokenizerConfig config(folder);
  try {
    jinja::Fields special_tokens;
    for (const auto& [name, token] : config.named_tokens()) special_tokens.emplace_back(name, token.content);
    parsed_ = std::make_shared<Parsed>(
        Parsed{is_present(own_path) ? jinja::Template(read_text(own_path, jinja::kMaxTemplateBytes), own_path.string())
                                    : template_in(config.chat_template(), config_path),
               std::move(special_tokens)});
  } catch (const Json::exception& error) {
    refuse_damaged(config_path, error);
  } catch (const jinja::Failure& failure) {
    refuse_damaged(config_path, failure);
  }
}

TaintedText ChatTemplate::render_tainted(const std::vector<ChatMessage>& messages, const ChatOptions& options) const {
  if (messages.empty()) throw InputError("the conversation has no messages");
  check_limit("the conversation", messages.size(), "messages", kMaxMessages);
  if (options.continue_final_message && options.add_generation_prompt) {
    throw InputError("continue_final_message and add_generation_prompt are both true",
                     "set add_generation_prompt to false");
  }
  jinja::Fields variables = parsed_->special_tokens;
  try {
    variables.insert(variables.end(), {{"messages", message_values(messages, options.continue_final_message)},
                                       {"add_generation_prompt", options.add_generation_prompt},
                                       {"tools", {}},
                                       {"documents", {}}});
    if (options.chat_template_kwargs) assign_kwargs(*options.chat_template_kwargs, variables);
  } catch (const jinja::Failure& failure) {
    throw InputError(fmt::format("the conversation is too long: {}", failure.what()));
  }
  TaintedText chat = parsed_->program.render(variables);
  if (options.continue_final_message) chat = cut_at_tag(chat, messages.back().content);
  return chat;
}

std::string ChatTemplate::render(const std::vector<ChatMessage>& messages, const ChatOptions& options) const {
  return render_tainted(messages, options).bytes();
}

std::vector<int32_t> ChatTemplate::encode(const std::vector<ChatMessage>& messages, const Tokenizer& tokenizer,
                                          const ChatOptions& options) const {
  return tokenizer.encode_chat(render_tainted(messages, options));
}

}  // namespace hardwire
