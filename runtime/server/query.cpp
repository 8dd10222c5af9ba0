#include "runtime/server/query.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <random>
#include <span>
#include <utility>

#include "models/support/progress.h"
#include "models/support/text.h"
#include "models/support/unicode.h"
#include "runtime/generation/defaults.h"
#include "runtime/server/chat_request.h"
#include "runtime/server/fields.h"

namespace hardwire {
namespace {

constexpr int kDefaultCompletionTokens = 16, kMaxLogprobs = 20;  // OpenAI's.
constexpr size_t kMaxPrompts = 1024;                             // vLLM's.
constexpr size_t kMaxStops = 16, kMaxStopBytes = 1024, kMaxSaltBytes = 1024;

// One value, or each of a list.
std::span<const Json> one_or_many(const Json& given, bool is_list) {
  return is_list ? std::span(given.get_ref<const Json::array_t&>()) : std::span(&given, 1);
}

std::vector<int> ids_of(const std::string& param, const Json& list, int max = kIntMax) {
  if (!list.is_array()) refuse_value(param, list, "a list of token ids");
  std::vector<int> ids;
  ids.reserve(list.size());
  for (const Json& id : list) ids.push_back(whole_number(param, id, 0, max));
  return ids;
}

// Unlike a reply's text, the result spells out special tokens.
std::string decode_with_special_tokens(std::span<const int> ids, const Tokenizer& tokenizer) {
  std::string bytes;
  for (const int id : ids) bytes += tokenizer.token_bytes(id);
  // Llama 2's decoder drops the space that opens a text.
  if (bytes.starts_with(' ') && !tokenizer.decode(ids.first(1)).starts_with(' ')) bytes.erase(0, 1);
  const std::string text = take_characters(bytes);
  return bytes.empty() ? text : text + "\ufffd";
}

SpecialTokens special_tokens_of(RequestFields& fields) {
  return fields.flag("add_special_tokens", true) ? SpecialTokens::kAdd : SpecialTokens::kOmit;
}

std::vector<std::string> stops_of(const Json& given) {
  if (given.size() > kMaxStops) refuse_value("stop", given, fmt::format("at most {} strings", kMaxStops));
  std::vector<std::string> stops;
  for (const Json& stop : one_or_many(given, given.is_array())) {
    if (!stop.is_string() || stop.get_ref<const std::string&>().size() > kMaxStopBytes) {
      refuse_value("stop", stop, fmt::format("a string of at most {} bytes", kMaxStopBytes));
    }
    if (stop != "") stops.push_back(stop.get<std::string>());
  }
  return stops;
}

uint64_t seed_of(const Json* given) {
  if (given == nullptr) return std::random_device()();
  if (!given->is_number_integer()) refuse_value("seed", *given, "a whole number of 64 bits");
  return given->get<uint64_t>();
}

std::optional<int> limit_of(RequestFields& fields, int min) {
  const std::optional<int> older = fields.count("max_tokens", min), newer = fields.count("max_completion_tokens", min);
  if (older && newer && older != newer) {
    throw ApiError(400, "max_tokens and max_completion_tokens differ: give one", "invalid_value", "max_tokens");
  }
  return newer ? newer : older;
}

// In a completion, `logprobs` is the count. In a chat, `logprobs` is a flag and `top_logprobs` is the count.
std::optional<int> logprobs_of(RequestFields& fields, bool chat) {
  if (!chat) {
    const Json* given = fields.find("logprobs");
    return given != nullptr && *given == false ? std::nullopt : fields.count("logprobs", 0, kMaxLogprobs);
  }
  const int best = fields.count("top_logprobs", 0, kMaxLogprobs).value_or(0);
  if (fields.flag("logprobs")) return best;
  if (best > 0) throw ApiError(400, "top_logprobs needs \"logprobs\": true", "invalid_value", "top_logprobs");
  return std::nullopt;
}

int concurrent_prompts(const Design& design, std::span<const QueryPrompt> prompts) {
  int longest = 1;
  for (const auto& [request, echo] : prompts) {
    longest = std::max(longest, static_cast<int>(request.prompt.size()) + request.max_tokens);
  }
  return std::max(std::min(design.arch.host.slots, kv_capacity(design) / longest) / 2, 1);
}

}  // namespace

QueryReader::QueryReader(const Design& design, const std::filesystem::path& tokenizer_folder,
                         std::vector<std::string> adapters)
    : design_(design),
      models_(std::move(adapters)),
      tokenizer_(tokenizer_folder),
      defaults_(read_generation_config(tokenizer_folder, tokenizer_)) {
  models_.insert(models_.begin(), design.model.name);
  defaults_.warn_of_not_applied();
  if (const int max = design.arch.sampler.candidates; defaults_.top_k > max) {
    warn(fmt::format("the model's top_k is {}, and sampler.candidates limits it to {}", *defaults_.top_k, max));
    defaults_.top_k = max;
  }
  try {
    template_.emplace(tokenizer_folder);
  } catch (const InputError& error) {
    template_error_ = error.what();
  }
}

int QueryReader::max_model_len() const { return std::min(kv_capacity(design_), design_.model.context_limit()); }

Query QueryReader::read(std::string_view body, bool chat) const {
  const Json object = parse_body(body);
  RequestFields fields(object, "");
  Query query{.chat = chat,
              .echo = !chat && fields.flag("echo"),
              .stream = fields.flag("stream"),
              .logprobs = logprobs_of(fields, chat)};
  const bool ignore_eos = fields.flag("ignore_eos");
  if (!ignore_eos) query.stops = defaults_.stop_strings;
  if (const Json* given = fields.find("stop")) query.stops = stops_of(*given);
  if (const Json* given = fields.find("stream_options")) {
    RequestFields options(*given, "stream_options");
    query.include_usage = options.flag("include_usage");
    query.continuous_usage = options.flag("continuous_usage_stats") && query.include_usage;
    options.refuse_unread_keys();
  }
  Request settings = settings_of(fields);
  const std::optional<int> limit = limit_of(fields, query.echo ? 0 : 1);
  if (chat) {
    settings.prompt = read_chat(fields);
    query.prompts = {{settings}};
  } else {
    query.prompts = read_prompts(fields, settings, query.echo);
  }
  fields.refuse_unread_keys();
  for (QueryPrompt& prompt : query.prompts) set_limit(prompt.request, limit, chat, ignore_eos);
  query.concurrent_prompts = concurrent_prompts(design_, query.prompts);
  return query;
}

// Reads the sampling and stopping parameters. The prompt and the limit are placeholders that pass check_request, so a
// check after each parameter shows which parameter is at fault.
Request QueryReader::settings_of(RequestFields& fields) const {
  Request request{.prompt = {0}, .max_tokens = 1, .seed = seed_of(fields.find("seed"))};
  const auto check = [&](const std::string& param) {
    attribute_errors_to(param, [&] { check_request(design_, request); });
  };
  request.temperature = fields.real("temperature", defaults_.temperature.value_or(1));
  check("temperature");
  request.top_p = fields.real("top_p", defaults_.top_p.value_or(1));
  if (request.top_p == 0) request.top_p = std::numeric_limits<double>::min();  // OpenAI's way to take the best token.
  check("top_p");
  request.top_k = std::max(fields.count("top_k", -1).value_or(defaults_.top_k.value_or(0)), 0);
  check("top_k");
  request.min_tokens = fields.count("min_tokens", 0).value_or(0);
  request.adapter = adapter_of(fields);
  if (const Json* salt = fields.find("cache_salt")) {
    request.cache_salt = fields.text("cache_salt");
    if (request.cache_salt.empty() || request.cache_salt.size() > kMaxSaltBytes)
      refuse_value("cache_salt", *salt, fmt::format("a string of 1 to {} bytes", kMaxSaltBytes));
  }
  return request;
}

// A lone model answers to any name. Among several, a mistyped name must not get the wrong one.
int QueryReader::adapter_of(RequestFields& fields) const {
  if (models_.size() == 1 || fields.find("model") == nullptr) return 0;
  const auto found = std::ranges::find(models_, fields.text("model"));
  if (found == models_.end())
    throw ApiError(404, "there is no such model; the models are " + join(models_), "model_not_found", "model");
  return static_cast<int>(found - models_.begin());
}

std::vector<int> QueryReader::read_chat(RequestFields& fields) const {
  if (!template_) throw ApiError(400, template_error_ + "; use /v1/completions", "no_chat_template");
  return read_chat_prompt(fields, *template_, tokenizer_).ids;
}

std::vector<QueryPrompt> QueryReader::read_prompts(RequestFields& fields, const Request& settings, bool echo) const {
  const Json& given = fields.required("prompt");
  const auto list = one_or_many(given, given.is_array() && !given.empty() && !given.front().is_number());
  if (list.size() > kMaxPrompts) refuse_value("prompt", given, fmt::format("at most {} prompts", kMaxPrompts));
  const SpecialTokens special = special_tokens_of(fields);
  std::vector<QueryPrompt> prompts(list.size(), {settings});
  for (size_t i = 0; i < list.size(); ++i) {
    std::vector<int>& ids = prompts[i].request.prompt;
    if (list[i].is_string()) {
      const auto& text = list[i].get_ref<const std::string&>();
      ids = attribute_errors_to("prompt", [&] { return tokenizer_.encode(text, special); });
      if (echo) prompts[i].echo = text;
    } else {
      ids = ids_of("prompt", list[i]);
      if (echo) prompts[i].echo = decode_with_special_tokens(ids, tokenizer_);
    }
  }
  return prompts;
}

void QueryReader::set_limit(Request& request, std::optional<int> limit, bool chat, bool ignore_eos) const {
  const std::string param = chat ? "messages" : "prompt";
  const int length = static_cast<int>(request.prompt.size());
  if (length == 0) throw ApiError(400, "the prompt is empty", "invalid_value", param);
  const int room = std::max(kv_capacity(design_) - length, 1);
  request.max_tokens =
      limit.value_or(std::min(room, defaults_.max_new_tokens.value_or(chat ? room : kDefaultCompletionTokens)));
  const auto fit = [&] {
    if (request.max_tokens > 0) {
      apply_generation_defaults(design_, defaults_, ignore_eos, request);
      check_lengths(design_, length, request.max_tokens);
    } else if (length > max_model_len()) {
      throw InputError(fmt::format("the prompt has {} tokens, and the limit is {}", length, max_model_len()));
    }
  };
  attribute_errors_to(param, fit, "context_length_exceeded");
  if (const int id = std::ranges::max(request.prompt); id >= design_.program.vocabulary) {
    const std::string message = fmt::format("prompt token {} is outside the vocabulary, which runs from 0 to {}", id,
                                            design_.program.vocabulary - 1);
    throw ApiError(400, message, "invalid_value", param);
  }
  if (request.min_tokens > request.max_tokens) {
    refuse_value("min_tokens", request.min_tokens, fmt::format("at most the reply's limit, {}", request.max_tokens));
  }
}

std::string QueryReader::tokenize(std::string_view body) const {
  const Json object = parse_body(body);
  RequestFields fields(object, "");
  const auto read_text = [&] { return tokenizer_.encode(fields.text("prompt"), special_tokens_of(fields)); };
  const std::vector<int> ids =
      fields.find("messages") != nullptr ? read_chat(fields) : attribute_errors_to("prompt", read_text);
  fields.refuse_unread_keys();
  return Json{{"count", ids.size()}, {"max_model_len", max_model_len()}, {"tokens", ids}}.dump();
}

std::string QueryReader::detokenize(std::string_view body) const {
  const Json object = parse_body(body);
  RequestFields fields(object, "");
  const std::vector<int> ids = ids_of("tokens", fields.required("tokens"), design_.program.vocabulary - 1);
  fields.refuse_unread_keys();
  return Json{{"prompt", decode_with_special_tokens(ids, tokenizer_)}}.dump();
}

}  // namespace hardwire
