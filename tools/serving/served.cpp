#include "tools/serving/served.h"

#include <fmt/core.h>

#include <numeric>
#include <utility>

namespace hardwire {
namespace {

double budget_ratio(const RequestRecord& request, const Budget& budget) {
  if (request.status != RequestRecord::kCompleted) return Budget::kNoLimit;
  return budget.ratio(request.ttft_ms(), request.tpot_us().value_or(0) / 1e3, request.reply_ms());
}

}  // namespace

int64_t Served::card_tokens() const {
  return std::transform_reduce(cards.begin(), cards.end(), int64_t{0}, std::plus(),
                               [](const CardUse& card) { return card.output_tokens; });
}

Spool<double> times_of(const Served& served, const TimeOf& time_of) {
  Spool<double> times;
  for (const RequestRecord& request : served.requests) {
    if (request.status != RequestRecord::kCompleted) continue;
    if (const std::optional<double> time = time_of(request)) times.push_back(*time);
  }
  return times;
}

std::optional<WithinBudget> within_budget(const Served& served) {
  const Budget& budget = served.plan.budget;
  WithinBudget met;
  Spool<double> ratios;
  for (const RequestRecord& request : served.requests) {
    if (request.status == RequestRecord::kSkipped) continue;
    const auto meets = [&](const Budget& limits) { return budget_ratio(request, limits) <= 1 ? 1 : 0; };
    met.reply += meets({.reply_ms = budget.reply_ms});
    met.token += meets({.token_ms = budget.token_ms});
    met.ttft += meets({.ttft_ms = budget.ttft_ms});
    met.all += meets(budget);
    met.all_on_cards += request.card == RequestRecord::kRemote ? 0 : meets(budget);
    ratios.push_back(budget_ratio(request, budget));
  }
  if (ratios.empty()) return std::nullopt;
  for (double* count : {&met.reply, &met.token, &met.ttft, &met.all, &met.all_on_cards}) {
    *count /= static_cast<double>(ratios.size());
  }
  met.ratio = budget.ratio_at_share(std::move(ratios));
  return met;
}

void write_csv(const Served& served, const std::function<void(std::string_view)>& write) {
  constexpr size_t kPieceBytes = 1 << 16;
  constexpr const char* kStatusNames[] = {"completed", "rejected", "skipped", "unfinished"};
  const bool has_origins =
      std::ranges::any_of(served.requests, [](const RequestRecord& one) { return one.arrival.origin != nullptr; });
  std::string text = fmt::format("{}{}\n", kCsvColumns, has_origins ? kOriginColumns : "");
  for (const RequestRecord& request : served.requests) {
    const Arrival& arrival = request.arrival;
    text += fmt::format("{},{:.9f},{},{},{},", arrival.line > 0 ? std::to_string(arrival.line) : "",
                        to_seconds(arrival.time), arrival.input_tokens, arrival.output_tokens,
                        kStatusNames[request.status]);
    if (request.status == RequestRecord::kCompleted) {
      const std::optional<double> tpot_us = request.tpot_us();
      text +=
          fmt::format("{},{},{:.6f},{:.6f},{},{:.6f},{}",
                      request.card == RequestRecord::kRemote ? "remote" : std::to_string(request.card), request.moved,
                      request.wait_ms(), request.ttft_ms(), tpot_us ? fmt::format("{:.3f}", *tpot_us) : "",
                      request.reply_ms(), budget_ratio(request, served.plan.budget) <= 1);
    } else {
      text += request.status == RequestRecord::kSkipped ? ",,,,,," : ",,,,,,false";
    }
    if (has_origins) {
      const int session = arrival.origin ? arrival.origin->session : 0;
      text += fmt::format(",{},{}", request.cached_tokens, session > 0 ? std::to_string(session) : "");
    }
    text += '\n';
    if (text.size() >= kPieceBytes) write(std::exchange(text, {}));
  }
  write(text);
}

}  // namespace hardwire
