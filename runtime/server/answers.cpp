#include "runtime/server/answers.h"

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

Json reason_of(const Piece& piece) {
  if (!piece.finish) return nullptr;
  return piece.finish == FinishReason::kStop ? "stop" : "length";
}

Json usage_of(std::span<const Tally> tallies) {
  int64_t prompt = 0, output = 0;
  for (const Tally& tally : tallies) {
    prompt += tally.prompt_tokens;
    output += tally.output_tokens;
  }
  return {{"prompt_tokens", prompt}, {"completion_tokens", output}, {"total_tokens", prompt + output}};
}

// Null if the card did nothing.
Json times_of(std::span<const Tally> tallies, ReplyTimes Tally::* clock) {
  if (tallies.front().output_tokens == 0) return nullptr;
  ReplyTimes all = tallies.front().*clock;
  double gaps = 0, gaps_s = 0;
  for (const Tally& tally : tallies) {
    const ReplyTimes& times = tally.*clock;
    all = {std::min(all.first_token_s, times.first_token_s), std::max(all.last_token_s, times.last_token_s)};
    gaps += tally.output_tokens - 1;
    gaps_s += times.last_token_s - times.first_token_s;
  }
  return {{"ttft_ms", 1e3 * all.first_token_s},
          {"tpot_us", gaps > 0 ? Json(1e6 * gaps_s / gaps) : Json()},
          {"total_ms", 1e3 * all.last_token_s}};
}

Json timings_of(std::span<const Tally> tallies) {
  Json timings = {{"simulated", times_of(tallies, &Tally::simulated)}, {"wall", times_of(tallies, &Tally::wall)}};
  double scoring_s = 0;
  for (const Tally& tally : tallies) scoring_s += tally.scoring_s;
  if (scoring_s > 0) timings["scoring_wall_ms"] = 1e3 * scoring_s;
  return timings;
}

}  // namespace

Answer::Answer(std::shared_ptr<const Query> query, std::string model, Tokenizer tokenizer)
    : query_(std::move(query)),
      model_(std::move(model)),
      tokenizer_(std::move(tokenizer)),
      created_(std::time(nullptr)),
      replies_(query_->prompts.size()),
      tallies_(replies_.size()),
      text_offsets_(replies_.size()),
      unfinished_(replies_.size()) {
  std::random_device random;
  id_ = fmt::format("{}-{:08x}{:08x}{:08x}", query_->chat ? "chatcmpl" : "cmpl", random(), random(), random());
}

std::string Answer::add(const Piece& piece) {
  tallies_[piece.choice] = piece.tally;
  if (piece.finish) --unfinished_;
  if (query_->stream) return events(piece);
  Piece& reply = replies_[piece.choice];
  reply.choice = piece.choice;
  reply.text += piece.text;
  reply.scores.insert(reply.scores.end(), piece.scores.begin(), piece.scores.end());
  reply.finish = piece.finish;
  return finished() ? whole() : "";
}

std::string Answer::summary() const {
  const Json usage = usage_of(tallies_), simulated = times_of(tallies_, &Tally::simulated);
  return fmt::format("{} + {} tokens, {:.3f} ms simulated", usage["prompt_tokens"].dump(),
                     usage["completion_tokens"].dump(), simulated.is_null() ? 0 : simulated["total_ms"].get<double>());
}

Json Answer::with(Json choices) const {
  const char* chat_object = query_->stream ? "chat.completion.chunk" : "chat.completion";
  Json body = {{"id", id_},
               {"object", query_->chat ? chat_object : "text_completion"},
               {"created", created_},
               {"model", model_},
               {"choices", std::move(choices)}};
  if (query_->include_usage) body["usage"] = nullptr;
  return body;
}

Json Answer::choice(const Piece& piece, const char* key, const Json& value) {
  Json logprobs;
  if (!piece.scores.empty()) {
    logprobs = query_->chat ? chat_logprobs(piece.scores, tokenizer_)
                            : text_logprobs(piece.scores, tokenizer_, text_offsets_[piece.choice]);
  }
  return {
      {"index", piece.choice}, {key, value}, {"logprobs", std::move(logprobs)}, {"finish_reason", reason_of(piece)}};
}

std::string Answer::whole() {
  Json choices = Json::array();
  for (const Piece& reply : replies_) {
    choices.push_back(
        query_->chat ? choice(reply, "message", {{"role", "assistant"}, {"content", reply.text}, {"refusal", nullptr}})
                     : choice(reply, "text", reply.text));
  }
  Json body = with(std::move(choices));
  body["usage"] = usage_of(tallies_);
  body["timings"] = timings_of(tallies_);
  return compact(body);
}

std::string Answer::chunk(const Piece& piece, const Json& value) {
  Json body = with(Json::array({choice(piece, query_->chat ? "delta" : "text", value)}));
  if (query_->continuous_usage) body["usage"] = usage_of({&piece.tally, 1});
  if (piece.finish) body["timings"] = timings_of({&piece.tally, 1});
  return event(compact(body));
}

// A token has its chunk even if it has no text, because benchmarks take the times of chunks as those of tokens.
std::string Answer::events(const Piece& piece) {
  std::string events;
  if (query_->chat) {
    if (piece.tally.output_tokens == 1) {
      events = chunk({.tally = {piece.tally.prompt_tokens}}, {{"role", "assistant"}, {"content", ""}});
    }
    events += chunk({.tally = piece.tally, .scores = piece.scores}, {{"content", piece.text}});
    if (piece.finish) events += chunk({.tally = piece.tally, .finish = piece.finish}, Json::object());
  } else {
    events = chunk(piece, piece.text);
  }
  if (!finished()) return events;
  if (query_->include_usage) {
    Json usage = with(Json::array());
    usage["usage"] = usage_of(tallies_);
    events += event(compact(usage));
  }
  return events + event("[DONE]");
}

std::string error_body(const ApiError& error) {
  const char* clients_fault = error.status == 429 ? "rate_limit_error" : "invalid_request_error";
  return compact({{"error",
                   {{"message", error.what()},
                    {"type", error.status >= 500 ? "server_error" : clients_fault},
                    {"param", or_null(error.param)},
                    {"code", or_null(error.code)}}}});
}

std::string error_event(const ApiError& error) { return event(error_body(error)); }

std::string model_body(const std::string& model, int64_t created, int max_model_len) {
  return compact({{"id", model},
                  {"object", "model"},
                  {"created", created},
                  {"owned_by", "hardwire"},
                  {"root", model},
                  {"max_model_len", max_model_len}});
}

std::string metrics_body(const ServedTotals& totals, const HttpTotals& http) {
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
