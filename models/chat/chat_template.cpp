#include "models/chat/chat_template.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <set>
#include <string_view>
#include <utility>

#include "models/chat/description.h"
#include "models/chat/jinja.h"
#include "models/chat/jinja_lexer.h"
#include "models/support/error.h"
#include "models/support/step_budget.h"
#include "models/support/unicode.h"

namespace hardwire {
namespace {

constexpr size_t kMaxMessages = 65'536;
constexpr size_t kMaxKwargs = 1024;

// Appended to a message that is to be continued, to find its end in the rendered text. The tag's trailing space shows
// whether the template trims messages.
constexpr std::string_view kContinueTag = "CONTINUE_FINAL_MESSAGE_TAG ";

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

// `variables` are the special tokens. The conversation and the options join them.
TaintedText render_chat(const jinja::Template& program, jinja::Fields variables,
                        const std::vector<ChatMessage>& messages, const ChatOptions& options) {
  if (messages.empty()) throw InputError("the conversation has no messages");
  check_limit("the conversation", messages.size(), "messages", kMaxMessages);
  if (options.continue_final_message && options.add_generation_prompt) {
    throw InputError("continue_final_message and add_generation_prompt are both true",
                     "set add_generation_prompt to false");
  }
  try {
    variables.insert(variables.end(), {{"messages", message_values(messages, options.continue_final_message)},
                                       {"add_generation_prompt", options.add_generation_prompt},
                                       {"tools", {}},
                                       {"documents", {}}});
    if (options.chat_template_kwargs) assign_kwargs(*options.chat_template_kwargs, variables);
  } catch (const jinja::Failure& failure) {
    throw InputError(fmt::format("the conversation is too long: {}", failure.what()));
  }
  TaintedText chat = program.render(variables);
  if (options.continue_final_message) chat = cut_at_tag(chat, messages.back().content);
  return chat;
}

// What the template writes around a plain conversation. The added tokens in that text are the turn markers.
std::string sample_turns(const jinja::Template& program, const jinja::Fields& special_tokens) {
  const ChatMessage system{"system", "."}, user{"user", "."}, assistant{"assistant", "."};
  const std::vector<ChatMessage> chats[] = {
      {system, user, assistant, user}, {user, assistant, user}, {user, assistant}, {user}};
  for (const std::vector<ChatMessage>& chat : chats) {
    try {
      return render_chat(program, special_tokens, chat, {.add_generation_prompt = false}).bytes();
    } catch (const InputError&) {
      continue;  // Some templates reject a system message, or a second turn.
    }
  }
  return "";
}

}  // namespace

struct ChatTemplate::Parsed {
  explicit Parsed(const ChatTemplateDescription& description)
      : program(description.text, description.source), control_tokens(description.control_tokens) {
    try {
      for (const auto& [name, token] : description.special_tokens) special_tokens.emplace_back(name, token);
    } catch (const jinja::Failure& failure) {
      throw InputError(fmt::format("{}: a special token is too long: {}", description.source, failure.what()));
    }
    if (!control_tokens) sample = sample_turns(program, special_tokens);
  }

  jinja::Template program;
  jinja::Fields special_tokens;
  std::optional<std::set<std::string>> control_tokens;
  std::string sample;  // Shows the turn markers, if no control tokens are listed.
};

ChatTemplate::ChatTemplate(const ChatTemplateDescription& description)
    : parsed_(std::make_shared<Parsed>(description)) {}

ChatTemplate::ChatTemplate(const std::filesystem::path& folder) : ChatTemplate(read_chat_template(folder)) {}

std::string ChatTemplate::render(const std::vector<ChatMessage>& messages, const ChatOptions& options) const {
  return render_chat(parsed_->program, parsed_->special_tokens, messages, options).bytes();
}

std::vector<int32_t> ChatTemplate::encode(const std::vector<ChatMessage>& messages, const Tokenizer& tokenizer,
                                          const ChatOptions& options) const {
  const TaintedText chat = render_chat(parsed_->program, parsed_->special_tokens, messages, options);
  return tokenizer.encode_chat(
      chat, parsed_->control_tokens ? *parsed_->control_tokens : tokenizer.added_tokens_in(parsed_->sample));
}

}  // namespace hardwire
