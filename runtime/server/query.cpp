#include "runtime/server/query.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "models/support/error.h"
#include "models/support/json.h"

namespace hardwire {
namespace {

constexpr int kMostInt = std::numeric_limits<int>::max();
constexpr int kDefaultCompletionTokens = 16;  // OpenAI's.
constexpr size_t kMostStops = 16, kMostStopBytes = 1024;

// These never change a reply.
constexpr std::string_view kIgnored[] = {
    "model",           "user", "metadata", "store", "service_tier", "parallel_tool_calls", "safety_identifier",
    "prompt_cache_key"};

// These are not implemented, and are accepted only with the values that ask for nothing.
const Json& neutral_values() {
  static const Json values = Json::parse(R"({
    "n": [1], "best_of": [1], "echo": [false], "suffix": [""], "logprobs": [false], "top_logprobs": [0],
    "frequency_penalty": [0], "presence_penalty": [0], "repetition_penalty": [1], "logit_bias": [{}],
    "tools": [[]], "tool_choice": ["none", "auto"], "response_format": [{"type": "text"}], "modalities": [["text"]],
    "tool_calls": [[]], "annotations": [[]], "include_obfuscation": [false]})");
  return values;
}

std::string shown(const Json& value) {
  if (value.is_structured()) return fmt::format("an {}", value.type_name());
  std::string text = value.dump();
  return text.size() <= 60 ? text : "a long string";
}

[[noreturn]] void refuse(const std::string& param, const Json& value, std::string_view allowed) {
  throw ApiError(400, fmt::format("{} is {}, and must be {}", param, shown(value), allowed), "invalid_value", param);
}

int whole_number(const std::string& param, const Json& value, int least) {
  const double number = value.is_number() ? value.get<double>() : std::nan("");
  if (number != std::floor(number) || number < least || number > kMostInt) {
    refuse(param, value, fmt::format("a whole number from {} to {}", least, kMostInt));
  }
  return static_cast<int>(number);
}

// An object whose every key must be read or be harmless. A null is as good as no key.
class Fields {
 public:
  Fields(const Json& object, const std::string& name) : object_(object), prefix_(name.empty() ? "" : name + ".") {
    if (!object.is_object()) refuse(name.empty() ? "the body" : name, object, "an object");
  }

  std::string name(const std::string& key) const { return prefix_ + key; }

  const Json* find(const std::string& key) {
    read_.insert(key);
    const auto found = object_.find(key);
    return found == object_.end() || found->is_null() ? nullptr : &*found;
  }

  const Json& required(const std::string& key) {
    if (const Json* value = find(key)) return *value;
    throw ApiError(400, name(key) + " is missing", "missing_required_parameter", name(key));
  }

  std::string text(const std::string& key) {
    const Json& value = required(key);
    if (!value.is_string()) refuse(name(key), value, "a string");
    return value.get<std::string>();
  }

  bool flag(const std::string& key) {
    const Json* value = find(key);
    if (value != nullptr && !value->is_boolean()) refuse(name(key), *value, "true or false");
    return value != nullptr && value->get<bool>();
  }

  double real(const std::string& key, double otherwise) {
    const Json* value = find(key);
    if (value != nullptr && !value->is_number()) refuse(name(key), *value, "a number");
    return value != nullptr ? value->get<double>() : otherwise;
  }

  std::optional<int> count(const std::string& key, int least) {
    const Json* value = find(key);
    return value != nullptr ? std::optional(whole_number(name(key), *value, least)) : std::nullopt;
  }

  void refuse_the_rest() const {
    for (const auto& [key, value] : object_.get_ref<const Json::object_t&>()) {
      if (value.is_null() || read_.contains(key) || std::ranges::count(kIgnored, key) > 0) continue;
      const auto neutral = neutral_values().find(key);
      const bool known = neutral != neutral_values().end();
      if (known && std::find(neutral->begin(), neutral->end(), value) != neutral->end()) continue;
      const std::string param = name(key.substr(0, 60));
      const std::string remedy = known ? ", or give " + neutral->front().dump() : "";
      throw ApiError(400, fmt::format("{} is not supported: leave it out{}", param, remedy), "unsupported_parameter",
                     param);
    }
  }

 private:
  const Json& object_;
  std::string prefix_;
  std::set<std::string> read_;
};

Json parse(std::string_view body) {
  try {
    return parse_json(body, "the body");
  } catch (const InputError& error) {
    throw ApiError(400, error.what(), "invalid_json");
  }
}

// Tells the client of an InputError in `action` as a fault of `param`.
template <typename Action>
void blame(const std::string& param, const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    const std::string remedy = error.hint().empty() ? "" : "; try: " + error.hint();
    throw ApiError(400, error.what() + remedy, "invalid_value", param);
  }
}

std::string content_of(const Json& content, const std::string& param) {
  if (content.is_string()) return content.get<std::string>();
  if (!content.is_array()) refuse(param, content, "a string or a list of parts");
  std::string text;
  for (size_t i = 0; i < content.size(); ++i) {
    Fields part(content[i], fmt::format("{}[{}]", param, i));
    if (part.text("type") != "text") refuse(part.name("type"), part.required("type"), "\"text\"");
    text += part.text("text");
    part.refuse_the_rest();
  }
  return text;
}

std::vector<ChatMessage> messages_of(const Json& list) {
  if (!list.is_array() || list.empty()) refuse("messages", list, "a list of at least one message");
  std::vector<ChatMessage> messages;
  messages.reserve(list.size());
  for (size_t i = 0; i < list.size(); ++i) {
    Fields message(list[i], fmt::format("messages[{}]", i));
    std::string role = message.text("role");
    if (role == "developer") role = "system";
    if (role != "system" && role != "user" && role != "assistant") {
      refuse(message.name("role"), message.required("role"), "system, developer, user or assistant");
    }
    const std::string content = content_of(message.required("content"), message.name("content"));
    message.refuse_the_rest();
    messages.push_back({role, content});
  }
  return messages;
}

std::vector<int> prompt_of(const Json& given, const Tokenizer& tokenizer) {
  const bool is_batch = given.is_array() && !given.empty() && !given.front().is_number();
  if (is_batch && given.size() > 1) refuse("prompt", given, "one prompt: send a request for each");
  const Json& prompt = is_batch ? given.front() : given;
  if (prompt.is_string()) return tokenizer.encode(prompt.get_ref<const std::string&>());
  if (!prompt.is_array()) refuse("prompt", prompt, "a string or a list of token ids");
  std::vector<int> ids;
  ids.reserve(prompt.size());
  for (const Json& id : prompt) ids.push_back(whole_number("prompt", id, 0));
  return ids;
}

std::vector<std::string> stops_of(const Json* given) {
  if (given == nullptr) return {};
  if (given->size() > kMostStops) refuse("stop", *given, fmt::format("at most {} strings", kMostStops));
  std::vector<std::string> stops;
  const auto add = [&](const Json& stop) {
    stops.push_back(stop.is_string() ? stop.get<std::string>() : "");
    if (stops.back().empty() || stops.back().size() > kMostStopBytes) {
      refuse("stop", stop, fmt::format("a string of 1 to {} bytes", kMostStopBytes));
    }
  };
  if (given->is_array()) {
    std::for_each(given->begin(), given->end(), add);
  } else {
    add(*given);
  }
  return stops;
}

uint64_t seed_of(const Json* given) {
  if (given == nullptr) return std::random_device()();
  if (!given->is_number_integer()) refuse("seed", *given, "a whole number of 64 bits");
  return given->get<uint64_t>();
}

std::optional<int> limit_of(Fields& fields) {
  const std::optional<int> older = fields.count("max_tokens", 1), newer = fields.count("max_completion_tokens", 1);
  if (older && newer && older != newer) {
    throw ApiError(400, "max_tokens and max_completion_tokens differ: give one", "invalid_value", "max_tokens");
  }
  return newer ? newer : older;
}

// All but the prompt and the limit, which are the least that pass. A check after each parameter tells which is at
// fault.
Request settings_of(Fields& fields, const Design& design) {
  Request request{.prompt = {0}, .max_tokens = 1, .seed = seed_of(fields.find("seed"))};
  const auto check = [&](const std::string& param) { blame(param, [&] { check_request(design, request); }); };
  request.temperature = fields.real("temperature", 1);
  check("temperature");
  request.top_p = fields.real("top_p", 1);
  if (request.top_p == 0) request.top_p = std::numeric_limits<double>::min();  // OpenAI's way to take the best token.
  check("top_p");
  request.top_k = fields.count("top_k", 0).value_or(0);
  check("top_k");
  if (!fields.flag("ignore_eos")) request.stop_ids = design.model.stop_ids;
  check("ignore_eos");
  return request;
}

// What the KV cache and the model's training leave for the reply.
int room_after(const Design& design, int prompt_tokens) {
  const int trained = design.model.max_positions > prompt_tokens ? design.model.max_positions : kMostInt;
  return std::max(std::min(kv_capacity(design), trained) - prompt_tokens, 1);
}

}  // namespace

QueryReader::QueryReader(const Design& design, const std::filesystem::path& tokenizer_folder)
    : design_(design), tokenizer_(tokenizer_folder) {
  try {
    template_.emplace(tokenizer_folder);
  } catch (const InputError& error) {
    why_no_chat_ = error.what();
  }
}

Query QueryReader::read(std::string_view body, bool chat) const {
  if (chat && !template_) throw ApiError(400, why_no_chat_ + "; use /v1/completions", "no_chat_template");
  const Json object = parse(body);
  Fields fields(object, "");
  Query query{.chat = chat, .stream = fields.flag("stream"), .stops = stops_of(fields.find("stop"))};
  if (const Json* given = fields.find("stream_options")) {
    Fields options(*given, "stream_options");
    query.include_usage = options.flag("include_usage");
    options.refuse_the_rest();
  }
  Request& request = query.request = settings_of(fields, design_);
  const std::optional<int> limit = limit_of(fields);
  const std::string param = chat ? "messages" : "prompt";
  const Json& prompt = fields.required(param);
  fields.refuse_the_rest();

  blame(param, [&] {
    request.prompt = chat ? template_->encode(messages_of(prompt), tokenizer_) : prompt_of(prompt, tokenizer_);
  });
  const int prompt_tokens = static_cast<int>(request.prompt.size()), room = room_after(design_, prompt_tokens);
  request.max_tokens = limit.value_or(chat ? room : std::min(room, kDefaultCompletionTokens));
  if (request.max_tokens > kv_capacity(design_) - prompt_tokens) {
    throw ApiError(400,
                   fmt::format("{} prompt and {} output tokens do not fit in the KV cache, which holds {}",
                               prompt_tokens, request.max_tokens, kv_capacity(design_)),
                   "context_length_exceeded", param);
  }
  blame(param, [&] { check_request(design_, request); });
  return query;
}

}  // namespace hardwire
