#include "runtime/server/response.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>
#include <random>
#include <span>
#include <string_view>
#include <utility>

#include "runtime/server/logprobs.h"

namespace hardwire {
namespace {

// An error may quote bytes that are not UTF-8.
std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string event(const std::string& data) { return "data: " + data + "\n\n"; }

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json reason_of(const ReplyDelta& delta) {
  if (!delta.finish) return nullptr;
  return delta.finish == FinishReason::kStop ? "stop" : "length";
}

Json usage_of(std::span<const ReplyStats> replies) {
  int64_t prompt = 0, output = 0, cached = 0;
  for (const ReplyStats& stats : replies) {
    prompt += stats.prompt_tokens;
    output += stats.output_tokens;
    cached += stats.cached_tokens;
  }
  return {{"prompt_tokens", prompt},
          {"completion_tokens", output},
          {"total_tokens", prompt + output},
          {"prompt_tokens_details", {{"cached_tokens", cached}}}};
}

// Null if no token was generated.
Json times_of(std::span<const ReplyStats> replies, ReplyTimes ReplyStats::* clock) {
  if (replies.front().output_tokens == 0) return nullptr;
  ReplyTimes all = replies.front().*clock;
  double gaps = 0, gaps_s = 0;
  for (const ReplyStats& stats : replies) {
    const ReplyTimes& times = stats.*clock;
    all = {std::min(all.first_token_s, times.first_token_s), std::max(all.last_token_s, times.last_token_s)};
    gaps += stats.output_tokens - 1;
    gaps_s += times.last_token_s - times.first_token_s;
  }
  return {{"ttft_ms", 1e3 * all.first_token_s},
          {"tpot_us", gaps > 0 ? Json(1e6 * gaps_s / gaps) : Json()},
          {"total_ms", 1e3 * all.last_token_s}};
}

Json timings_of(std::span<const ReplyStats> replies) {
  Json timings = {{"simulated", times_of(replies, &ReplyStats::simulated)},
                  {"wall", times_of(replies, &ReplyStats::wall)}};
  double scoring_s = 0;
  for (const ReplyStats& stats : replies) scoring_s += stats.scoring_s;
  if (scoring_s > 0) timings["scoring_wall_ms"] = 1e3 * scoring_s;
  return timings;
}

}  // namespace

ResponseWriter::ResponseWriter(std::shared_ptr<const Query> query, std::string model, Tokenizer tokenizer)
    : query_(std::move(query)),
      model_(std::move(model)),
      tokenizer_(std::move(tokenizer)),
      created_(std::time(nullptr)),
      replies_(query_->prompts.size()),
      stats_(replies_.size()),
      text_offsets_(replies_.size()),
      unfinished_(replies_.size()) {
  std::random_device random;
  id_ = fmt::format("{}-{:08x}{:08x}{:08x}", query_->chat ? "chatcmpl" : "cmpl", random(), random(), random());
}

std::string ResponseWriter::add(const ReplyDelta& delta) {
  stats_[delta.choice] = delta.stats;
  if (delta.finish) --unfinished_;
  if (query_->stream) return events(delta);
  ReplyDelta& reply = replies_[delta.choice];
  reply.choice = delta.choice;
  reply.text += delta.text;
  reply.scores.insert(reply.scores.end(), delta.scores.begin(), delta.scores.end());
  reply.finish = delta.finish;
  return finished() ? complete_body() : "";
}

std::string ResponseWriter::summary() const {
  const Json usage = usage_of(stats_), simulated = times_of(stats_, &ReplyStats::simulated);
  return fmt::format("{} + {} tokens, {:.3f} ms simulated", usage["prompt_tokens"].dump(),
                     usage["completion_tokens"].dump(), simulated.is_null() ? 0 : simulated["total_ms"].get<double>());
}

Json ResponseWriter::envelope(Json choices) const {
  const char* chat_object = query_->stream ? "chat.completion.chunk" : "chat.completion";
  Json body = {{"id", id_},
               {"object", query_->chat ? chat_object : "text_completion"},
               {"created", created_},
               {"model", model_},
               {"choices", std::move(choices)}};
  if (query_->include_usage) body["usage"] = nullptr;
  return body;
}

Json ResponseWriter::choice(const ReplyDelta& delta, const char* key, const Json& value) {
  Json logprobs;
  if (!delta.scores.empty()) {
    logprobs = query_->chat ? chat_logprobs(delta.scores, tokenizer_)
                            : text_logprobs(delta.scores, tokenizer_, text_offsets_[delta.choice]);
  }
  return {
      {"index", delta.choice}, {key, value}, {"logprobs", std::move(logprobs)}, {"finish_reason", reason_of(delta)}};
}

std::string ResponseWriter::complete_body() {
  Json choices = Json::array();
  for (const ReplyDelta& reply : replies_) {
    choices.push_back(
        query_->chat ? choice(reply, "message", {{"role", "assistant"}, {"content", reply.text}, {"refusal", nullptr}})
                     : choice(reply, "text", reply.text));
  }
  Json body = envelope(std::move(choices));
  body["usage"] = usage_of(stats_);
  body["timings"] = timings_of(stats_);
  return compact(body);
}

std::string ResponseWriter::chunk(const ReplyDelta& delta, const Json& value) {
  Json body = envelope(Json::array({choice(delta, query_->chat ? "delta" : "text", value)}));
  if (query_->continuous_usage) body["usage"] = usage_of({&delta.stats, 1});
  if (delta.finish) body["timings"] = timings_of({&delta.stats, 1});
  return event(compact(body));
}

// Every token gets a chunk, even a token with no text, because benchmark clients time tokens by their chunks.
std::string ResponseWriter::events(const ReplyDelta& delta) {
  std::string events;
  if (query_->chat) {
    if (delta.stats.output_tokens == 1) {
      events =
          chunk({.stats = {.prompt_tokens = delta.stats.prompt_tokens, .cached_tokens = delta.stats.cached_tokens}},
                {{"role", "assistant"}, {"content", ""}});
    }
    events += chunk({.stats = delta.stats, .scores = delta.scores}, {{"content", delta.text}});
    if (delta.finish) events += chunk({.stats = delta.stats, .finish = delta.finish}, Json::object());
  } else {
    events = chunk(delta, delta.text);
  }
  if (!finished()) return events;
  if (query_->include_usage) {
    Json usage = envelope(Json::array());
    usage["usage"] = usage_of(stats_);
    events += event(compact(usage));
  }
  return events + event("[DONE]");
}

std::string error_body(const ApiError& error) {
  const char* client_error = error.status == 429 ? "rate_limit_error" : "invalid_request_error";
  return compact({{"error",
                   {{"message", error.what()},
                    {"type", error.status >= 500 ? "server_error" : client_error},
                    {"param", or_null(error.param)},
                    {"code", or_null(error.code)}}}});
}

std::string error_event(const ApiError& error) { return event(error_body(error)); }

std::string model_body(const std::string& model, const std::string& base_model, int64_t created, int max_model_len) {
  return compact({{"id", model},
                  {"object", "model"},
                  {"created", created},
                  {"owned_by", "hardwire"},
                  {"root", model},
                  {"parent", model == base_model ? Json() : Json(base_model)},
                  {"max_model_len", max_model_len}});
}

std::string metrics_body(const CardTotals& totals, const HttpTotals& http) {
  std::string text;
  std::string_view family;
  const auto declare = [&](std::string_view name, std::string_view type, std::string_view help) {
    family = name;
    text += fmt::format("# HELP hardwire_{0} {2}\n# TYPE hardwire_{0} {1}\n", name, type, help);
  };
  const auto sample = [&](std::string_view suffix, auto value) {
    text += fmt::format("hardwire_{}{} {}\n", family, suffix, value);
  };
  declare("responses_total", "counter", "HTTP responses.");
  for (const auto& [status, count] : http.responses_by_status) sample(fmt::format("{{code=\"{}\"}}", status), count);
  declare("connections", "gauge", "Open connections.");
  sample("", http.connections);
  declare("replies_total", "counter", "Replies, by how they ended.");
  sample(R"({finish="stop"})", totals.stopped);
  sample(R"({finish="length"})", totals.limited);
  sample(R"({finish="cancelled"})", totals.cancelled);
  declare("tokens_total", "counter", "Tokens read and generated.");
  sample(R"({kind="prompt"})", totals.prompt_tokens);
  sample(R"({kind="completion"})", totals.output_tokens);
  declare("cached_tokens_total", "counter", "Prompt tokens that the prefix cache held.");
  sample("", totals.cached_tokens);
  declare("scored_tokens_total", "counter", "Tokens run for their log-probabilities, off the card.");
  sample("", http.scored_tokens);
  declare("requests", "gauge", "Requests on the card, and waiting for it.");
  sample(R"({state="running"})", totals.load.running);
  sample(R"({state="queued"})", totals.load.queued);
  declare("preemptions_total", "counter", "Times that a request gave up its KV pages, to resume later.");
  sample("", totals.load.preemptions);
  declare("free_kv_pages", "gauge", "KV pages that no request holds.");
  sample("", totals.free_pages);
  declare("simulated_seconds_total", "counter", "The card's busy time, on its own clock.");
  sample("", totals.simulated_s);
  declare("simulated_ttft_seconds", "summary", "Time to the first token of finished replies, on the card's clock.");
  sample("_sum", totals.simulated_first_tokens_s);
  sample("_count", totals.stopped + totals.limited);
  return text;
}

}  // namespace hardwire
