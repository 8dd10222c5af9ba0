#include "tools/serving/load_result.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "models/image/host_transfers.h"
#include "models/physical/power.h"
#include "models/support/output.h"
#include "models/support/percentile.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "tools/measure/simulate.h"
#include "tools/serving/bounds.h"
#include "tools/serving/router.h"

namespace hardwire {
namespace {

template <typename Condition>
int64_t count_requests(const Served& served, const Condition& holds) {
  return std::ranges::count_if(served.requests, holds);
}

int64_t count_with(const Served& served, RequestRecord::Status status) {
  return std::ranges::count(served.requests, status, &RequestRecord::status);
}

std::string figure_or_dash(const Json& value) { return value.is_null() ? "-" : figure(value); }

void add_percentiles(Result& result, const Served& served, const char* key, const char* title, const TimeOf& time_of) {
  Spool<double> times = times_of(served, time_of);
  Json& json = result.json()["requests"][key];
  double total = 0;
  for (const double time : times) total += time;
  json["mean"] = times.empty() ? Json() : Json(total / static_cast<double>(times.size()));
  times.sort();
  for (const auto& [name, per_mille] : {std::pair("p50", 500), {"p90", 900}, {"p99", 990}, {"max", 1000}}) {
    json[name] = times.empty() ? Json() : Json(nearest_rank(times, per_mille));
  }
  std::string row = fmt::format("  {:<16}", title);
  for (const Json& time : json) row += fmt::format(" {:>9}", figure_or_dash(time));
  result.say("", row);
}

void add_requests(Result& result, const Served& served) {
  const int64_t completed = count_with(served, RequestRecord::kCompleted),
                rejected = count_with(served, RequestRecord::kRejected),
                skipped = count_with(served, RequestRecord::kSkipped);
  result.json()["requests"] = {
      {"total", served.requests.size()}, {"completed", completed}, {"rejected", rejected}, {"skipped", skipped}};
  result.say("Requests", fmt::format("{} completed, {} rejected as too long, {} skipped as empty",
                                     with_commas(completed), with_commas(rejected), with_commas(skipped)));
  result.say("", fmt::format("{:<18} {:>9} {:>9} {:>9} {:>9} {:>9}", "", "mean", "p50", "p90", "p99", "max"));
  add_percentiles(result, served, "wait_ms", "wait, ms", &RequestRecord::wait_ms);
  add_percentiles(result, served, "ttft_ms", "first token, ms", &RequestRecord::ttft_ms);
  add_percentiles(result, served, "tpot_us", "each token, µs", &RequestRecord::tpot_us);
  add_percentiles(result, served, "reply_ms", "whole reply, ms", &RequestRecord::reply_ms);

  Json& shares = result.json()["requests"]["within_budget"];
  if (const std::optional<WithinBudget> met = within_budget(served)) {
    const Budget& budget = served.plan.budget;
    const bool has_ttft = budget.ttft_ms != Budget::kNoLimit;
    shares = {{"reply", met->reply}, {"token", met->token}, {"ttft", met->ttft}, {"both", met->all}};
    result.say(
        "Budget",
        fmt::format("{} meet {}: {}{} a reply in {} ms, and {} a token in {} ms", per_cent(met->all),
                    has_ttft ? "all three" : "both",
                    has_ttft ? fmt::format("{} a first token in {} ms, ", per_cent(met->ttft), budget.ttft_ms) : "",
                    per_cent(met->reply), budget.reply_ms, per_cent(met->token), budget.token_ms));
  }
}

// Sums over the requests that cards completed.
struct CardWork {
  double count = 0, input = 0, output = 0, cached = 0, repeated = 0, held_s = 0, busy_s = 0;

  explicit CardWork(const Served& served) {
    for (const RequestRecord& request : served.requests) {
      if (request.status != RequestRecord::kCompleted || request.card == RequestRecord::kRemote) continue;
      ++count;
      input += request.arrival.input_tokens;
      output += request.arrival.output_tokens;
      cached += request.cached_tokens;
      repeated += request.arrival.repeated_tokens();
      held_s += to_seconds(request.last_token - request.admitted);
    }
    for (const CardUse& card : served.cards) busy_s += card.busy_s;
  }

  // With as many users as a busy card held.
  Workload mean() const {
    if (count == 0) return {1, 1};
    return {.input_tokens = static_cast<int>(input / count),
            .output_tokens = static_cast<int>(output / count),
            .users = std::max(static_cast<int>(std::lround(held_s / busy_s)), 1),
            .cached_tokens = static_cast<int>(cached / count)};
  }
};

void add_cards(Result& result, const Design& design, const Served& served) {
  const int cards = served.plan.cards;
  const double seconds = served.performance.simulated_s;
  const Json& card_w = result.json()["power"]["card_w"];
  const Json power_w = card_w.is_null() ? Json() : Json(server_w(design, card_w, cards));
  Json by_card = Json::array();
  double busy_s = 0;
  for (const CardUse& card : served.cards) {
    by_card.push_back({{"requests", card.requests}, {"output_tokens", card.output_tokens}, {"busy_s", card.busy_s}});
    busy_s += card.busy_s;
  }
  result.json()["server"] = {{"cards", cards}, {"power_w", power_w}, {"busy_s", busy_s}, {"by_card", by_card}};
  result.say("Server", fmt::format("{}, busy {} of the time; {} W with the host", counted(cards, "card"),
                                   per_cent(busy_s > 0 ? busy_s / seconds / cards : 0), figure_or_dash(power_w)));
}

// The price of all the tokens, wherever they were made.
void add_remote(Result& result, const Served& served) {
  double tokens = 0;
  for (const RequestRecord& request : served.requests) tokens += request.delivered;
  const auto own = static_cast<double>(served.card_tokens());
  const Json own_price = result.json()["cost"]["usd_per_million_tokens"];
  Json& server = result.json()["server"];
  Json& price = server["usd_per_million_tokens"] = own_price;
  if (!served.plan.edge_first) return;

  if (own > 0) price = (own_price.get<double>() * own + 1e6 * served.remote_usd) / tokens;
  const std::string blended = own > 0 ? "; $" + figure(price) + " a million output tokens over all" : "";
  const int64_t sent =
      count_requests(served, [](const auto& request) { return request.card == RequestRecord::kRemote; });
  server["remote"] = {
      {"requests", sent}, {"output_tokens", static_cast<int64_t>(tokens - own)}, {"usd", served.remote_usd}};
  result.say("Remote", fmt::format("{} for ${}{}", counted(sent, "request"), figure(served.remote_usd), blended));
}

void add_failure(Result& result, const Served& served) {
  const auto& [card, time] = *served.plan.failure;
  const std::optional<LoadTime>& noticed = served.failure_noticed;
  const int64_t moved = count_requests(served, &RequestRecord::moved);
  result.json()["server"]["failure"] = {{"card", card},
                                        {"at_s", to_seconds(time)},
                                        {"noticed_s", noticed ? Json(to_seconds(*noticed)) : Json()},
                                        {"moved", moved}};
  result.say("Failure",
             fmt::format("card {} at {} s, {}", card, to_seconds(time),
                         noticed ? fmt::format("noticed {} ms later; {} finished elsewhere",
                                               figure(1e3 * to_seconds(*noticed - time)), counted(moved, "request"))
                                 : "which had no work from then on"));
}

void add_settings(Result& result, ServingPlan plan) {
  for (const ServingSetting& setting : serving_settings()) {
    const size_t dot = setting.key.find('.');
    Json& value = result.json()["serving"][setting.key.substr(0, dot)][setting.key.substr(dot + 1)];
    if (setting.field(plan) != Budget::kNoLimit) value = setting.field(plan);
  }
}

void say_point(Result& curve, const Json& point) {
  const Json &speed = point["performance"], &limit = point["limit"];
  const std::string name = limit["name"];
  const double total = speed["tokens_per_s_total"], bound = limit["bounds_tokens_per_s"][name];
  const Json& watts = point.contains("server") ? point["server"]["power_w"] : point["power"]["card_w"];
  curve.say("", fmt::format("{:>6} {:>12} {:>12} {:>9} {:>7} {:>10}  {} ({:.0f}% of {})",
                            with_commas(point["workload"]["users"]), figure_or_dash(speed["tokens_per_s_per_user"]),
                            figure(total), figure(speed["ttft_ms"]), figure(watts),
                            figure(point["cost"]["usd_per_million_tokens"]), name, 100 * total / bound, figure(bound)));
}

bool is_requests_csv(std::string_view text) {
  const std::string_view header = text.substr(0, text.find('\n'));
  if (header != kCsvColumns && header != std::string(kCsvColumns).append(kOriginColumns)) return false;
  if (!text.ends_with('\n')) return false;
  constexpr std::string_view kStatuses[] = {"completed", "rejected", "skipped", "unfinished"};
  const int64_t columns = 1 + std::ranges::count(header, ',');
  int64_t cells = 0, statuses = 0;
  for (text.remove_prefix(header.size() + 1); !text.empty();) {
    const size_t end = text.find_first_of(",\n");
    const std::string_view cell = text.substr(0, end);
    ++cells;
    if (std::ranges::count(kStatuses, cell) > 0) {
      ++statuses;
    } else if (cell != "remote" && cell != "true" && cell != "false" &&
               cell.find_first_not_of("0123456789.-") != std::string_view::npos) {
      return false;
    }
    if (text[end] == '\n' && (std::exchange(cells, 0) != columns || std::exchange(statuses, 0) != 1)) return false;
    text.remove_prefix(end + 1);
  }
  return true;
}

}  // namespace

std::string per_cent(double share) { return fmt::format("{:.1f}%", share < 1 ? std::min(100 * share, 99.9) : 100); }

void add_prefix_hits(Result& result, const Design& design, double input, double cached, double repeated) {
  Json& requests = result.json()["requests"];
  requests["input_tokens"] = std::llround(input);
  requests["cached_tokens"] = std::llround(cached);
  requests["prefix_hit_share"] = cached / std::max(input, 1.0);
  requests["repeated_share"] = repeated / std::max(input, 1.0);
  if (repeated == 0) return;
  const std::string why_none = why_no_prefix_cache(design);
  result.say("Prefixes",
             fmt::format("{} of prompt tokens were cached, and {} repeat an earlier request{}{}",
                         per_cent(cached / input), per_cent(repeated / input), why_none.empty() ? "" : "; ", why_none));
}

OutputKind requests_csv_output() { return file_kind("a table from --csv", is_requests_csv); }

Result describe_load(const Image& image, const Served& served, const std::optional<Workload>& equal,
                     std::optional<TimeUnit> time_unit) {
  const Performance& performance = served.performance;
  const auto tokens = static_cast<double>(served.card_tokens());
  Result result;
  result.add_chip(image);
  if (equal) {
    result.add_workload(*equal);
  } else {
    const double span_s = to_seconds(served.requests.back().arrival.time);
    result.json()["workload"] = {{"arrivals", served.requests.size()},
                                 {"span_s", span_s},
                                 {"time_unit", time_unit ? Json(name_of(*time_unit)) : Json()}};
    result.say("Workload",
               fmt::format("{} over {} s{}", counted(std::ssize(served.requests), "request"), figure(span_s),
                           time_unit ? fmt::format(", from times in {}", name_of(*time_unit)) : ""));
  }
  result.add_speed(performance, served.mean_input_tokens, tokens, "cycle", served.wall_s);
  result.add_power_and_cost(image.design, performance.simulated_s > 0 ? performance.activity : std::nullopt,
                            performance.simulated_s, tokens, served.plan.cards);
  const CardWork work(served);
  result.add_prices(image.design, work.mean());
  result.add_kv_traffic_and_speculation(image.design, performance.activity.value(),
                                        performance.simulated_s * served.plan.cards, /*has_values=*/false);
  add_requests(result, served);
  add_prefix_hits(result, image.design, work.input, work.cached, work.repeated);
  add_cards(result, image.design, served);
  add_remote(result, served);
  if (served.plan.failure) add_failure(result, served);
  if (served.plan.faults) add_faults(result, served.faults);
  add_settings(result, served.plan);
  return result;
}

Arrivals arrivals_of(const Workload& workload) {
  return Arrivals(workload.users, {.input_tokens = workload.input_tokens, .output_tokens = workload.output_tokens});
}

Result users_curve(const Image& image, Workload workload, std::span<const int> users, Fidelity fidelity,
                   const std::optional<ServingPlan>& plan) {
  Design uncapped = image.design;
  uncapped.arch.power.cap_w = 0;
  const Performance alone = perform(uncapped, {workload.input_tokens, workload.output_tokens}, fidelity);

  Result curve;
  curve.add_chip(image);
  curve.say("Workload", fmt::format("{} in and {} out, on {} ({} level)", counted(workload.input_tokens, "token"),
                                    with_commas(workload.output_tokens), counted(plan ? plan->cards : 1, "card"),
                                    kFidelityNames[static_cast<int>(fidelity)]));
  curve.say("Curve", fmt::format("{:>6} {:>12} {:>12} {:>9} {:>7} {:>10}  {}", "users", "tok/s a user", "tok/s in all",
                                 "TTFT, ms", "watts", "$/M tokens", "limit"));
  Progress progress("simulating", plan ? 1
                                       : std::reduce(users.begin(), users.end(), int64_t{0}) *
                                             workload.requests_per_user * workload.output_tokens);
  const Instruments instruments{.listener = [&](const Output&) { progress.advance(); }};
  for (const int count : users) {
    workload.users = count;
    const Stopwatch watch;
    const std::optional<Served> served =
        plan ? std::optional(serve_load(image.design, arrivals_of(workload), *plan)) : std::nullopt;
    const Performance performance =
        served ? served->performance : perform(image.design, workload, fidelity, &instruments);
    Result point = served ? describe_load(image, *served, workload)
                          : describe(image, workload, performance, fidelity, watch.seconds());

    const std::vector<Bound> bounds =
        throughput_bounds(image.design, workload, plan.value_or(ServingPlan{}), alone, performance);
    Json& limit = point.json()["limit"] = {{"name", bounds.front().name}};
    for (const Bound& bound : bounds) limit["bounds_tokens_per_s"][std::string(bound.name)] = bound.tokens_per_s;
    say_point(curve, point.json());
    curve.json()["points"].push_back(std::move(point.json()));
  }
  return curve;
}

}  // namespace hardwire
