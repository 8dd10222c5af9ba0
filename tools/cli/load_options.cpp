#include "tools/cli/load_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>
#include <string>
#include <variant>

#include "models/support/error.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "tools/cli/shared_options.h"

namespace hardwire {
namespace {

using enum Option::Takes;

// In "--users 1,024" the comma could separate two counts or mark thousands, so the list is refused. A comma is
// unambiguous if a space follows it, if the joined number would exceed the limit, or if the counts rise and joining
// would break the rise, as in 1,128,256.
void refuse_thousands(const std::string& list) {
  static const std::regex kLeadingZero(R"(\d,0\d\d(?![^,]))"), kThousands(R"((^|, *)(\d),(\d{3})(?![^,]))");
  if (std::regex_search(list, kLeadingZero)) {
    throw InputError(fmt::format("--users is {}, and its commas separate counts, not thousands", list));
  }
  const auto rises = [](const std::string& counts) {
    return std::ranges::is_sorted(split_list(counts), {}, parse_number);
  };
  const std::string joined = std::regex_replace(list, kThousands, "$1$2$3");
  if (joined == list || (rises(list) && !rises(joined))) return;
  throw InputError(fmt::format("--users is {}, in which a comma could separate counts or thousands", list),
                   fmt::format("--users {}, or --users \"{}\"", joined, join(split_list(list))));
}

std::vector<int> parse_users(const std::string& list) {
  refuse_thousands(list);
  std::vector<int> users = parse_counts(api::kUsers, list);
  if (static const std::regex kOneNumber(R"(\d{2,3},\d{3})"); std::regex_match(list, kOneNumber)) {
    warn(fmt::format("--users {} is taken as two counts, since one may be at most {}", list,
                     with_commas(api::kUsers.max)));
  }
  return users;
}

std::variant<int, api::AutoCards> parse_cards(const std::string& value) {
  if (value == api::kCards.alternative) return api::AutoCards();
  return api::kCards.parse(value);
}

api::CardFailure parse_failure(const std::string& value) {
  const size_t at = value.find('@');
  if (at == std::string::npos) {
    throw InputError(fmt::format("--fail-card is {}, and must be CARD@SECONDS", value), "--fail-card 0@1.5");
  }
  return {api::kFailedCard.parse(value.substr(0, at)), api::kFailureTime.parse(value.substr(at + 1))};
}

}  // namespace

std::vector<Option> load_options(api::LoadOptions& load) {
  return {
      count(api::kInputTokens, load.input_tokens, "Prompt length in tokens (default: 1024)"),
      count(api::kOutputTokens, load.output_tokens, "Reply length in tokens (default: 1024)"),
      {"--users", "N[,N...]", "Requests submitted at time zero (default: 1). A list gives a throughput curve", kOne,
       [&load](const std::string& list) { load.users = parse_users(list); }},
      count(api::kRequestsPerUser, load.requests_per_user,
            "A closed loop: each user sends this many requests, the next when a reply ends (default: 1)"),
      count(api::kTurns, load.turns, "Agents: each user is a session of this many turns, whose history grows"),
      count(api::kContextTokens, load.context_tokens, "A session's history before its first turn (default: 0)"),
      real(api::kToolTime, load.tool_ms, "The time between a session's turns (default: 0)"),
      choice(api::kFidelity, load.fidelity, "A cycle-level SystemC simulation (default), or a closed-form estimate"),
      text("--requests", "FILE", load.requests, "Replay an Azure, BurstGPT, Mooncake, Bailian or Vidur trace"),
      choice(api::kTimeUnit, load.time_unit, "The unit of the trace's times, if its column names do not give it"),
      real(api::kTimeScale, load.time_scale, "Multiplies the trace's times: 0.5 doubles the load (default: 1)"),
      real(api::kRate, load.rate, "Poisson arrivals, in requests a second. --requests may supply the request lengths"),
      count(api::kArrivals, load.arrivals, "The number of requests that arrive at --rate (default: 1000)"),
      seed(load.seed, "Seeds the arrival times (default: 0)"),
      Option{"--cards", "N|auto",
             "Cards behind one host, or auto for the fewest that meet the latency budget (default: 1)", kOne,
             [&load](const std::string& value) { load.cards = parse_cards(value); }}
          .suggesting({"auto"}),
      flag("--edge-first", load.edge_first,
           "Send requests that are too long, or would wait too long, to a remote service"),
      {"--fail-card", "CARD@SECONDS", "Remove a card at this time in the run; cards are numbered from 0", kOne,
       [&load](const std::string& value) { load.fail_card = parse_failure(value); }},
      faults_option(load.faults),
      assignments("--serving", load.serving,
                  "Change the budget, the router or the remote service, such as budget.reply_ms=250")
          .suggesting(with_equals_signs(api::serving_keys())),
      text("--csv", "FILE", load.csv, "Write a CSV file with a row for each request")};
}

}  // namespace hardwire
