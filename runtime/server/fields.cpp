#include "runtime/server/fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace hardwire {
namespace {

// Parameters that never change a reply.
constexpr std::string_view kIgnored[] = {
    "model",           "user", "metadata", "store", "service_tier", "parallel_tool_calls", "safety_identifier",
    "prompt_cache_key"};

// Parameters that are not implemented. Each is accepted only with a value that has no effect, such as `n: 1`.
const Json& neutral_values() {
  static const Json values = Json::parse(R"({
    "n": [1], "best_of": [1], "echo": [false], "suffix": [""], "logprobs": [false], "top_logprobs": [0],
    "frequency_penalty": [0], "presence_penalty": [0], "repetition_penalty": [1], "logit_bias": [{}],
    "tools": [[]], "tool_choice": ["none", "auto"], "response_format": [{"type": "text"}], "modalities": [["text"]],
    "tool_calls": [[]], "annotations": [[]], "include_obfuscation": [false],
    "min_p": [0], "length_penalty": [1], "use_beam_search": [false], "stop_token_ids": [[]],
    "skip_special_tokens": [true], "include_stop_str_in_output": [false], "add_special_tokens": [false]})");
  return values;
}

std::string shown(const Json& value) {
  if (value.is_structured()) return fmt::format("an {}", value.type_name());
  std::string text = value.dump();
  return text.size() <= 60 ? text : "a long string";
}

}  // namespace

Json parse_body(std::string_view body) {
  try {
    return parse_json(body, "the body");
  } catch (const InputError& error) {
    throw ApiError(400, error.what(), "invalid_json");
  }
}

void refuse_value(const std::string& param, const Json& value, std::string_view allowed) {
  throw ApiError(400, fmt::format("{} is {}, and must be {}", param, shown(value), allowed), "invalid_value", param);
}

int whole_number(const std::string& param, const Json& value, int min, int max) {
  const double number = value.is_number() ? value.get<double>() : std::nan("");
  if (number != std::floor(number) || number < min || number > max) {
    refuse_value(param, value, fmt::format("a whole number from {} to {}", min, max));
  }
  return static_cast<int>(number);
}

RequestFields::RequestFields(const Json& object, const std::string& name)
    : object_(object), prefix_(name.empty() ? "" : name + ".") {
  if (!object.is_object()) refuse_value(name.empty() ? "the body" : name, object, "an object");
}

const Json* RequestFields::find(const std::string& key) {
  read_.insert(key);
  const auto found = object_.find(key);
  return found == object_.end() || found->is_null() ? nullptr : &*found;
}

const Json& RequestFields::required(const std::string& key) {
  if (const Json* value = find(key)) return *value;
  throw ApiError(400, name(key) + " is missing", "missing_required_parameter", name(key));
}

std::string RequestFields::text(const std::string& key) {
  const Json& value = required(key);
  if (!value.is_string()) refuse_value(name(key), value, "a string");
  return value.get<std::string>();
}

bool RequestFields::flag(const std::string& key, bool otherwise) {
  const Json* value = find(key);
  if (value != nullptr && !value->is_boolean()) refuse_value(name(key), *value, "true or false");
  return value != nullptr ? value->get<bool>() : otherwise;
}

double RequestFields::real(const std::string& key, double otherwise) {
  const Json* value = find(key);
  if (value != nullptr && !value->is_number()) refuse_value(name(key), *value, "a number");
  return value != nullptr ? value->get<double>() : otherwise;
}

std::optional<int> RequestFields::count(const std::string& key, int min, int max) {
  const Json* value = find(key);
  return value != nullptr ? std::optional(whole_number(name(key), *value, min, max)) : std::nullopt;
}

void RequestFields::refuse_unread_keys() const {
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

}  // namespace hardwire
