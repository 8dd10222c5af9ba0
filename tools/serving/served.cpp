#include "tools/serving/served.h"

#include <fmt/core.h>

#include <numeric>

namespace hardwire {
namespace {

bool meets_reply_budget(const RequestRecord& request, const ServingPlan& plan) {
  return request.status == RequestRecord::kCompleted && request.reply_ms() <= plan.budget.reply_ms;
}

bool meets_token_budget(const RequestRecord& request, const ServingPlan& plan) {
  return request.status == RequestRecord::kCompleted && request.tpot_us().value_or(0) <= 1e3 * plan.budget.token_ms;
}

}  // namespace

int64_t Served::card_tokens() const {
  return std::transform_reduce(cards.begin(), cards.end(), int64_t{0}, std::plus(),
                               [](const CardUse& card) { return card.output_tokens; });
}

std::vector<double> times_of(const Served& served, const TimeOf& time_of) {
  std::vector<double> times;
  for (const RequestRecord& request : served.requests) {
    if (request.status != RequestRecord::kCompleted) continue;
    if (const std::optional<double> time = time_of(request)) times.push_back(*time);
  }
  return times;
}

std::optional<WithinBudget> within_budget(const Served& served) {
  WithinBudget met;
  double count = 0;
  for (const RequestRecord& request : served.requests) {
    const bool reply = meets_reply_budget(request, served.plan), token = meets_token_budget(request, served.plan);
    count += request.status == RequestRecord::kSkipped ? 0 : 1;
    met.reply += reply ? 1 : 0;
    met.token += token ? 1 : 0;
    met.both += reply && token ? 1 : 0;
  }
  if (count == 0) return std::nullopt;
  return WithinBudget{met.reply / count, met.token / count, met.both / count};
}

std::string to_csv(const Served& served) {
  constexpr const char* kStatusNames[] = {"completed", "rejected", "skipped", "unfinished"};
  std::string text =
      "line,arrival_s,input_tokens,output_tokens,status,card,moved,wait_ms,ttft_ms,tpot_us,reply_ms,within_budget\n";
  for (const RequestRecord& request : served.requests) {
    const Arrival& arrival = request.arrival;
    text += fmt::format("{},{:.9f},{},{},{},", arrival.line > 0 ? std::to_string(arrival.line) : "",
                        to_seconds(arrival.time), arrival.input_tokens, arrival.output_tokens,
                        kStatusNames[request.status]);
    if (request.status != RequestRecord::kCompleted) {
      text += request.status == RequestRecord::kSkipped ? ",,,,,,\n" : ",,,,,,false\n";
      continue;
    }
    const std::optional<double> tpot_us = request.tpot_us();
    text += fmt::format("{},{},{:.6f},{:.6f},{},{:.6f},{}\n",
                        request.card == RequestRecord::kRemote ? "remote" : std::to_string(request.card), request.moved,
                        request.wait_ms(), request.ttft_ms(), tpot_us ? fmt::format("{:.3f}", *tpot_us) : "",
                        request.reply_ms(),
                        meets_reply_budget(request, served.plan) && meets_token_budget(request, served.plan));
  }
  return text;
}

}  // namespace hardwire
