// What became of a load: a record of each request, and the figures that sum them up.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/timing/performance.h"
#include "models/workload/arrivals.h"
#include "tools/measure/fault_counts.h"
#include "tools/serving/plan.h"

namespace hardwire {

struct RequestRecord {
  enum Status : uint8_t { kCompleted, kRejected, kSkipped, kUnfinished };
  static constexpr int16_t kRemote = -1;

  Arrival arrival;
  Status status = kUnfinished;
  bool moved = false;     // The request left a card that failed, or whose KV cache it filled.
  int16_t card = 0;       // The card on which the request finished.
  int delivered = 0;      // Output tokens so far.
  int cached_tokens = 0;  // Of the prompt, on the card that gave the first token.
  LoadTime admitted{}, first_token{}, last_token{};

  // For a completed request. The wait ends at admission to the card or service that gave the first token.
  double wait_ms() const { return 1e3 * to_seconds(admitted - arrival.time); }
  double ttft_ms() const { return 1e3 * to_seconds(first_token - arrival.time); }
  double reply_ms() const { return 1e3 * to_seconds(last_token - arrival.time); }
  std::optional<double> tpot_us() const {
    return delivered > 1 ? std::optional(1e6 * to_seconds(last_token - first_token) / (delivered - 1)) : std::nullopt;
  }
};

struct CardUse {
  int64_t requests = 0;  // Requests routed to the card.
  int64_t output_tokens = 0;
  double busy_s = 0;  // Time for which the card held a request.
};

struct Served {
  ServingPlan plan;               // With the number of cards resolved.
  Spool<RequestRecord> requests;  // In order of arrival.
  PromptOriginStore origins;      // Keeps alive what the requests point to.
  std::vector<CardUse> cards;
  // Covers only the cards' tokens, from the first arrival until the last arrival or token. The activity is the sum over
  // the cards.
  Performance performance;
  double mean_input_tokens = 0;             // Computed, over the requests that got their first token from a card.
  std::optional<LoadTime> failure_noticed;  // Not before the failed card is given work.
  FaultCounts faults;
  double remote_usd = 0;
  double wall_s = 0;

  int64_t card_tokens() const;
};

// The chosen time of each completed request for which the time is defined, in order of arrival.
using TimeOf = std::function<std::optional<double>(const RequestRecord&)>;
Spool<double> times_of(const Served& served, const TimeOf& time_of);

// Shares of the requests that were not skipped. A rejected request meets no budget.
struct WithinBudget {
  double reply = 0, token = 0, ttft = 0;
  double all = 0, all_on_cards = 0;  // The second counts the remote service's requests as misses.
  double ratio = 0;                  // Budget::ratio_at_share, which is infinite if too many were rejected.
};
std::optional<WithinBudget> within_budget(const Served& served);

inline constexpr std::string_view kCsvColumns =
    "line,arrival_s,input_tokens,output_tokens,status,card,moved,wait_ms,ttft_ms,tpot_us,reply_ms,within_budget";
inline constexpr std::string_view kOriginColumns = ",cached_tokens,session";  // If any prompt's origin is known.

// A row for each request, written in pieces. It copies no text from a trace, so no cell can be a formula.
void write_csv(const Served& served, const std::function<void(std::string_view)>& write);

}  // namespace hardwire
