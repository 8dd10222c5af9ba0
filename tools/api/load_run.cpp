#include "tools/api/load_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "models/support/error.h"
#include "models/support/output.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "sim/estimate/estimate.h"
#include "tools/measure/measured_routing.h"
#include "tools/measure/simulate.h"
#include "tools/serving/bounds.h"
#include "tools/serving/load_result.h"
#include "tools/serving/router.h"
#include "tools/serving/sessions.h"

namespace hardwire::api {
namespace {

constexpr size_t kMaxUserCounts = 100;

void check_ranges(const LoadOptions& options) {
  kInputTokens.check(options.input_tokens);
  kOutputTokens.check(options.output_tokens);
  for (const int users : options.users) kUsers.check(users);
  if (options.users.size() > kMaxUserCounts) {
    throw InputError(fmt::format("--users lists {} counts, and may list {}", options.users.size(), kMaxUserCounts));
  }
  kRequestsPerUser.check(options.requests_per_user);
  kTimeUnit.check(options.time_unit);
  kTimeScale.check(options.time_scale);
  kRate.check(options.rate);
  kArrivals.check(options.arrivals);
  kTurns.check(options.turns);
  kContextTokens.check(options.context_tokens);
  kToolTime.check(options.tool_ms);
  if (const int* cards = std::get_if<int>(&options.cards)) kCards.check(*cards);
  if (options.fail_card) {
    kFailedCard.check(options.fail_card->card);
    kFailureTime.check(options.fail_card->seconds);
  }
}

// The plan before the defaults and overrides of --serving are applied.
ServingPlan plan_of(const LoadOptions& options) {
  const int* cards = std::get_if<int>(&options.cards);
  ServingPlan plan{.cards = cards != nullptr ? *cards : kAuto, .edge_first = options.edge_first};
  if (options.fail_card) {
    plan.failure = ServingPlan::Failure{options.fail_card->card, from_seconds(options.fail_card->seconds)};
  }
  if (options.faults) plan.faults = parse_faults(*options.faults);
  return plan;
}

struct Flag {
  std::string_view name;
  bool is_given = false;
};

// The first given option that puts the load through a server, even a server with a single card.
std::optional<std::string_view> server_option(const LoadOptions& options, const ServingPlan& plan) {
  const Flag flags[] = {{"--requests", options.requests.has_value()},
                        {"--rate", options.rate.has_value()},
                        {"--cards", plan.has_router()},
                        {"--edge-first", options.edge_first},
                        {"--fail-card", options.fail_card.has_value()},
                        {"--faults", options.faults.has_value()},
                        {"--serving", !options.serving.empty()},
                        {"--csv", options.csv.has_value()}};
  const Flag* found = std::ranges::find(flags, true, &Flag::is_given);
  return found == std::end(flags) ? std::nullopt : std::optional(found->name);
}

void excludes(const Flag& one, const Flag& other) {
  if (one.is_given && other.is_given) {
    throw InputError(fmt::format("{} cannot be combined with {}", one.name, other.name), "leave one out");
  }
}

void needs(const Flag& one, const Flag& other) {
  if (one.is_given && !other.is_given) throw InputError(fmt::format("{} needs {}", one.name, other.name));
}

void check_combinations(const LoadOptions& options, const ServingPlan& plan, bool has_timeline) {
  const Flag requests{"--requests", options.requests.has_value()};
  const Flag rate{"--rate", options.rate.has_value()};
  const Flag arrivals{"--arrivals", options.arrivals.has_value()};
  const Flag time_scale{"--time-scale", options.time_scale.has_value()};
  const Flag time_unit{"--time-unit", options.time_unit.has_value()};
  const Flag users{"--users", !options.users.empty()};
  const Flag user_list{"a list of --users", options.users.size() > 1};
  const Flag timeline{"--timeline", has_timeline};

  excludes(requests, arrivals);
  excludes(rate, time_scale);
  excludes(rate, time_unit);
  excludes(requests, users);
  excludes(requests, {"--input-tokens", options.input_tokens.has_value()});
  excludes(requests, {"--output-tokens", options.output_tokens.has_value()});
  excludes(rate, users);
  excludes(user_list, {"--csv", options.csv.has_value()});
  excludes(user_list, {"--edge-first", options.edge_first});
  excludes(user_list, {"--fail-card", options.fail_card.has_value()});
  excludes(user_list, {"--cards auto", plan.cards == kAuto});
  excludes(user_list, timeline);
  excludes({"--cards", plan.has_router()}, timeline);

  needs(time_scale, requests);
  needs(time_unit, requests);
  needs(arrivals, rate);
  const Flag turns{"--turns", options.turns.has_value()};
  excludes(turns, requests);
  excludes(turns, user_list);
  excludes(turns, {"--requests-per-user", options.requests_per_user.has_value()});
  needs({"--context-tokens", options.context_tokens.has_value()}, turns);
  needs({"--tool-ms", options.tool_ms.has_value()}, turns);
  needs({"--seed", options.seed.has_value()}, rate);
}

void warn_of_requests(const Design& design, const Served& served) {
  int64_t longest = 0, rejected = 0;
  for (const RequestRecord& request : served.requests) {
    if (request.status == RequestRecord::kRejected) ++rejected;
    if (request.status != RequestRecord::kCompleted || request.card == RequestRecord::kRemote) continue;
    longest = std::max(longest, request.arrival.tokens());
  }
  warn_of_length(design, longest);
  if (rejected > 0) {
    warn(fmt::format("rejected {} longer than {}, {}; --edge-first would serve them elsewhere",
                     counted(rejected, "request"), design.arch.context_setting(),
                     with_commas(design.arch.longest_context())));
  }
  if (const int64_t unused = std::ranges::count(served.cards, 0, &CardUse::requests); unused > 0 && longest > 0) {
    warn(fmt::format("{} of the {} cards got no request, and the power and cost include them", unused,
                     served.cards.size()));
  }
}

// Returns the fewest cards that can sustain the arrival rate, for the mean request that fits on a card. Warns if the
// plan has fewer, because a short run can end before the queue has grown and so hide the overload.
int check_rate(const Design& design, const Arrivals& arrivals, double per_s, const ServingPlan& plan) {
  const std::optional<int> needed = cards_to_keep_up(design, arrivals, per_s, plan);
  if (!needed) {
    const std::string finding =
        fmt::format("--rate is {:g}, which is more than the router or {} cards can keep up with", per_s, kMaxCards);
    if (plan.cards == kAuto) {
      throw InputError(finding, "a lower rate for each of several servers, or smaller --serving router times");
    }
    warn(finding + ", so the times grow with the number of requests");
  } else if (plan.cards != kAuto && plan.cards < *needed) {
    warn(fmt::format(
        "it takes at least {} cards to keep up with --rate {:g}, so the times grow with the number of requests",
        *needed, per_s));
  }
  return needed.value_or(1);
}

}  // namespace

LoadRun::LoadRun(LoadOptions options, bool has_timeline) : options_(std::move(options)) {
  check_ranges(options_);
  if (options_.fidelity) fidelity_ = static_cast<Fidelity>(kFidelity.index_of(*options_.fidelity));
  plan_ = plan_of(options_);
  check_combinations(options_, plan_, has_timeline);
  const std::optional<std::string_view> needs_server = server_option(options_, plan_);
  if (fidelity_ == Fidelity::kEstimate) {
    if (has_timeline) throw InputError("an estimate has no timeline", "--fidelity cycle");
    if (needs_server) {
      throw InputError(fmt::format("an estimate follows no single request, so it cannot take {}", *needs_server),
                       "--fidelity cycle");
    }
  }
  if (needs_server) excludes({"--requests-per-user", options_.requests_per_user.has_value()}, {*needs_server, true});
  if (options_.turns) sessions_ = {*options_.turns, options_.context_tokens.value_or(0), options_.tool_ms.value_or(0)};
  uses_server_ = needs_server || (sessions_ && fidelity_ == Fidelity::kCycle);
  plan_ = with_settings(plan_, options_.serving);

  if (options_.users.empty()) options_.users = {1};
  workload_.input_tokens = options_.input_tokens.value_or(workload_.input_tokens);
  workload_.output_tokens = options_.output_tokens.value_or(workload_.output_tokens);
  workload_.users = options_.users.front();
  workload_.requests_per_user = options_.requests_per_user.value_or(1);
}

LoadRun::Outcome LoadRun::run(const Image& image, Timeline* timeline) const {
  Outcome outcome = run_load(image, timeline);
  add_routing_source(outcome.result, image.design, /*has_values=*/false);
  return outcome;
}

LoadRun::Outcome LoadRun::run_load(const Image& image, Timeline* timeline) const {
  const Design& design = image.design;
  const std::vector<int>& users = options_.users;
  if (!options_.requests && !plan_.edge_first) check_sessions(design, workload_, sessions_.value_or(Sessions{}));
  if (uses_server_ && users.size() == 1) return run_on_server(image, timeline);

  warn_of_length(design, int64_t{workload_.input_tokens} + workload_.output_tokens);
  if (sessions_) return {estimate_sessions(image, workload_, *sessions_)};
  if (const int at_once = users_at_once(design, workload_); int64_t{at_once} * plan_.cards < std::ranges::max(users)) {
    warn(
        fmt::format("a card's slots and KV pages hold {} of these requests to their ends. The rest queue, which delays "
                    "their first tokens, or are pre-empted, which slows their replies",
                    at_once));
  }
  if (users.size() > 1) {
    return {users_curve(image, workload_, users, fidelity_, uses_server_ ? std::optional(plan_) : std::nullopt)};
  }
  Progress progress("simulating", workload_.requests() * workload_.output_tokens);
  const Instruments instruments{.timeline = timeline, .listener = [&](const Output&) { progress.advance(); }};
  const Stopwatch watch;
  const Performance performance = perform(design, workload_, fidelity_, &instruments);
  return {describe(image, workload_, performance, fidelity_, watch.seconds()), std::nullopt, performance};
}

Trace LoadRun::read_requests() const {
  TraceOptions format{.lengths_alone = options_.rate.has_value()};
  if (options_.time_unit) format.time_unit = static_cast<TimeUnit>(kTimeUnit.index_of(*options_.time_unit));
  Trace trace = read_trace(*options_.requests, format);
  if (options_.rate) draw_times(trace.arrivals, *options_.rate, options_.seed.value_or(0));
  if (options_.time_scale) scale_times(trace.arrivals, *options_.time_scale);
  return trace;
}

LoadRun::Outcome LoadRun::run_on_server(const Image& image, Timeline* timeline) const {
  Arrivals arrivals;
  std::optional<Workload> equal_requests;
  std::optional<TimeUnit> time_unit;
  if (options_.requests) {
    Trace trace = read_requests();
    arrivals = std::move(trace.arrivals);
    time_unit = trace.time_unit;
  } else if (options_.rate) {
    arrivals = poisson_arrivals(options_.arrivals.value_or(kDefaultArrivals), *options_.rate, workload_.input_tokens,
                                workload_.output_tokens, options_.seed.value_or(0));
  } else {
    arrivals = arrivals_of(equal_requests.emplace(workload_));
  }
  if (sessions_) {
    arrivals = as_sessions(arrivals, *sessions_);
    if (equal_requests) equal_requests->requests_per_user = sessions_->turns;
  }
  const int least_cards =
      options_.rate && !plan_.edge_first ? check_rate(image.design, arrivals, *options_.rate, plan_) : 1;
  Served served = serve_load(image.design, arrivals, plan_, timeline, least_cards);
  warn_of_requests(image.design, served);
  if (options_.csv) {
    DraftOutput table(*options_.csv, requests_csv_output());
    write_csv(served, [&](std::string_view rows) { table.append(rows); });
    table.publish();
  }
  Result result = describe_load(image, served, equal_requests, time_unit);
  if (sessions_) add_sessions(result, served, *sessions_);
  const Performance performance = served.performance;
  return {std::move(result), std::move(served), performance};
}

}  // namespace hardwire::api
