// The options of `sim` and `report` that describe the requests and the server. docs/load.md is the manual.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tools/api/limits.h"

namespace hardwire::api {

extern const CountRange kInputTokens, kOutputTokens, kUsers, kRequestsPerUser, kArrivals, kCards, kFailedCard;
extern const CountRange kTurns, kContextTokens;
extern const RealRange kTimeScale, kRate, kFailureTime, kToolTime;
extern const Choice kFidelity, kTimeUnit;

// As a number of cards: the fewest that meet the latency budget.
struct AutoCards {};

struct CardFailure {
  int card = 0;        // kFailedCard.
  double seconds = 0;  // kFailureTime.
};

// An empty member was not given, which matters because some options exclude or need others.
struct LoadOptions {
  std::optional<int> input_tokens, output_tokens;  // kInputTokens and kOutputTokens. Each is 1,024 by default.
  std::vector<int> users;                          // kUsers. The default is one user, and several counts give a curve.
  std::optional<int> requests_per_user;            // kRequestsPerUser. The default is one.
  std::optional<std::string> fidelity;             // kFidelity. The default is cycle.

  std::optional<std::string> requests;   // A trace file to replay.
  std::optional<std::string> time_unit;  // kTimeUnit.
  std::optional<double> time_scale;      // kTimeScale.
  std::optional<double> rate;            // kRate: Poisson arrivals, in requests a second.
  std::optional<int> arrivals;           // kArrivals. The default is 1,000.
  std::optional<uint64_t> seed;          // For the arrival times. The default is 0.

  // With `turns`, each user, or each arrival at `rate`, is a session, and the lengths above are a turn's.
  std::optional<int> turns;           // kTurns.
  std::optional<int> context_tokens;  // kContextTokens. The default is 0.
  std::optional<double> tool_ms;      // kToolTime. The default is 0.

  std::variant<int, AutoCards> cards = 1;  // kCards.
  bool edge_first = false;
  std::optional<CardFailure> fail_card;
  std::optional<std::string> faults;  // Such as "hang=1e-4,seed=7".
  std::vector<std::string> serving;   // KEY=VALUE overrides of the budget, the router and the remote service.
  std::optional<std::string> csv;     // A file to write, with a row for each request.
};

// The keys that `serving` and `faults` accept, for completion.
std::vector<std::string> serving_keys();
std::vector<std::string> fault_kinds();

}  // namespace hardwire::api
