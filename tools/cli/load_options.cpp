#include "tools/cli/load_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>
#include <utility>

#include "models/support/error.h"
#include "models/support/output.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "sim/estimate/estimate.h"
#include "tools/measure/simulate.h"
#include "tools/serving/bounds.h"
#include "tools/serving/load_result.h"
#include "tools/serving/router.h"

namespace hardwire {
namespace {

using enum Option::Takes;

constexpr size_t kMaxPoints = 100;
constexpr const char* kUsersList = "a list of --users";

// Any of these puts the load through a server, if only one of a single card.
constexpr const char* kServerOptions[] = {"--requests",  "--rate",   "--cards",   "--edge-first",
                                          "--fail-card", "--faults", "--serving", "--csv"};

constexpr std::pair<const char*, const char*> kNeeds[] = {
    {"--time-scale", "--requests"}, {"--time-unit", "--requests"}, {"--arrivals", "--rate"}, {"--seed", "--rate"}};

constexpr std::pair<const char*, const char*> kExcludes[] = {{"--requests", "--arrivals"},
                                                             {"--rate", "--time-scale"},
                                                             {"--rate", "--time-unit"},
                                                             {"--requests", "--users"},
                                                             {"--requests", "--input-tokens"},
                                                             {"--requests", "--output-tokens"},
                                                             {"--rate", "--users"},
                                                             {kUsersList, "--csv"},
                                                             {kUsersList, "--edge-first"},
                                                             {kUsersList, "--fail-card"},
                                                             {kUsersList, "--cards auto"},
                                                             {kUsersList, "--timeline"},
                                                             {"--cards", "--timeline"}};

// A comma between one to three digits and three more could mark thousands. It does not if a space follows it, if the
// number would be past the limit, or if the counts rise and would stop rising, as in 1,128,256.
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
  std::vector<int> users;
  for (const std::string& item : split_list(list)) users.push_back(parse_count("--users", item, 1, kMaxUsers));
  if (static const std::regex kOneNumber(R"(\d{2,3},\d{3})"); std::regex_match(list, kOneNumber)) {
    warn(fmt::format("--users {} is taken as two counts, since one may be at most {}", list, with_commas(kMaxUsers)));
  }
  if (users.size() > kMaxPoints) {
    throw InputError(fmt::format("--users lists {} counts, and may list {}", users.size(), kMaxPoints));
  }
  return users;
}

int parse_cards(const std::string& text) {
  if (text == "auto") return kAuto;
  try {
    return parse_count("--cards", text, 1, kMaxCards);
  } catch (const InputError& error) {
    throw InputError(std::string(error.what()) + ", or auto", error.hint());
  }
}

Words serving_assignments() {
  Words all(serving_settings().size());
  std::ranges::transform(serving_settings(), all.begin(), [](const ServingSetting& one) { return one.key + "="; });
  return all;
}

ServingPlan::Failure parse_failure(const std::string& text) {
  const size_t at = text.find('@');
  if (at == std::string::npos) {
    throw InputError(fmt::format("--fail-card is {}, and must be CARD@SECONDS", text), "--fail-card 0@1.5");
  }
  return {parse_count("--fail-card's card", text.substr(0, at), 0, kMaxCards - 1),
          from_seconds(parse_real("--fail-card's time", text.substr(at + 1), 0, to_seconds(kMaxLoadSpan)))};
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
    warn(fmt::format("rejected {} longer than kv.tokens, {}; --edge-first would serve them elsewhere",
                     counted(rejected, "request"), with_commas(design.arch.kv.tokens)));
  }
  if (const int64_t unused = std::ranges::count(served.cards, 0, &CardUse::requests); unused > 0 && longest > 0) {
    warn(fmt::format("{} of the {} cards got no request, and the power and cost include them", unused,
                     served.cards.size()));
  }
}

// A rate is meant to last, and a short run of it can end before its queue has grown. Returns the cards that it needs,
// going by the mean of the requests that a card would run.
int check_rate(const Design& design, const std::vector<Arrival>& arrivals, double per_s, const ServingPlan& plan) {
  int64_t input_tokens = 0, output_tokens = 0, count = 0;
  for (const Arrival& arrival : arrivals) {
    if (arrival.is_empty() || arrival.tokens() > design.arch.kv.tokens) continue;
    input_tokens += arrival.input_tokens;
    output_tokens += arrival.output_tokens;
    ++count;
  }
  if (count == 0) return 1;
  const Workload mean{static_cast<int>(input_tokens / count), static_cast<int>(output_tokens / count)};
  const double share = static_cast<double>(count) / static_cast<double>(arrivals.size());
  const std::optional<int> needed = cards_to_keep_up(design, mean, share * per_s, plan);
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

std::vector<Option> LoadOptions::options() {
  std::vector<Option> all = {
      count("--input-tokens", input_tokens_, 1, kNoLimit, "Prompt length (default: 1024)"),
      count("--output-tokens", output_tokens_, 1, kNoLimit, "Reply length (default: 1024)"),
      {"--users", "N[,N...]", "Requests, all submitted at time zero (default: 1). A list gives a curve", kOne,
       [this](const std::string& list) { users_ = parse_users(list); }},
      choice("--fidelity", {"cycle", "estimate"}, fidelity_, "SystemC through the driver (default), or closed form"),
      text("--requests", "FILE", trace_file_, "Replay an Azure, BurstGPT, Mooncake, Bailian or Vidur trace").input(),
      choice("--time-unit", Words(std::begin(kTimeUnitNames), std::end(kTimeUnitNames)), time_unit_,
             "Of the trace's times, where its columns do not say"),
      real("--time-scale", time_scale_, 0, 1e9, "Multiplies the trace's times: 0.5 doubles the load (default: 1)"),
      real("--rate", rate_, 1e-6, 1e9, "Poisson arrivals, in requests a second. --requests may give their lengths"),
      count("--arrivals", arrivals_, 1, kMaxArrivals, "How many arrive at that rate (default: 1000)"),
      seed(seed_, "Seeds the arrival times (default: 0)"),
      Option{"--cards", "N|auto", "Cards behind one host, or the fewest that meet the budget (default: 1)", kOne,
             [this](const std::string& value) { plan_.cards = parse_cards(value); }}
          .suggesting({"auto"}),
      flag("--edge-first", plan_.edge_first, "Send what is too long, or would wait too long, to a remote service"),
      {"--fail-card", "CARD@SECONDS", "Remove a card in mid-run; the first is 0", kOne,
       [this](const std::string& value) { plan_.failure = parse_failure(value); }},
      faults(plan_.faults),
      Option{"--serving", "KEY=VALUE",
             "Change the budget, the router or the remote service, such as budget.reply_ms=250", kMany,
             [this](const std::string& assignment) { settings_.push_back(assignment); }}
          .suggesting(serving_assignments()),
      output_file("--csv", requests_csv_output, csv_file_, "Write a row for each request")};
  for (Option& option : all) {
    option.read = [this, name = option.name, read = option.read](const std::string& value) {
      read(value);
      if (name != "--cards" || plan_.has_router()) given_.insert(name);  // One card is as if it were not given.
    };
  }
  return all;
}

bool LoadOptions::uses_server() const {
  return std::ranges::any_of(kServerOptions, [&](const char* name) { return given(name); });
}

void LoadOptions::check(const std::optional<std::string>& timeline_file) const {
  std::set<std::string> present = given_;
  if (users_.size() > 1) present.insert(kUsersList);
  if (plan_.cards == kAuto) present.insert("--cards auto");
  if (timeline_file) present.insert("--timeline");
  for (const auto& [one, other] : kExcludes) {
    if (!present.contains(one) || !present.contains(other)) continue;
    throw InputError(fmt::format("{} cannot be combined with {}", one, other), "leave one out");
  }
  for (const auto& [one, other] : kNeeds) {
    if (given(one) && !given(other)) throw InputError(fmt::format("{} needs {}", one, other));
  }
  if (fidelity() == Fidelity::kEstimate) {
    if (timeline_file) throw InputError("an estimate has no timeline", "--fidelity cycle");
    for (const char* name : kServerOptions) {
      if (!given(name)) continue;
      throw InputError(fmt::format("an estimate follows no single request, so it cannot take {}", name),
                       "--fidelity cycle");
    }
  }
  with_settings(plan_, settings_);
}

LoadOptions::Outcome LoadOptions::run(const Image& image, Timeline* timeline) const {
  const Design& design = image.design;
  const Workload equal = workload();
  if (!trace_file_ && !plan_.edge_first) check_lengths(design, input_tokens_, output_tokens_);
  if (uses_server() && users_.size() == 1) return serve(image, timeline);

  warn_of_length(design, int64_t{input_tokens_} + output_tokens_);
  if (fidelity() == Fidelity::kEstimate && std::ranges::max(users_) > 1) {
    warn("the estimate is rough for several users; --fidelity cycle is exact");
  }
  if (const int at_once = users_at_once(design, equal); int64_t{at_once} * plan_.cards < std::ranges::max(users_)) {
    warn(
        fmt::format("a card's slots and KV pages hold {} of these requests to their ends. The rest queue, which delays "
                    "their first tokens, or are pre-empted, which slows their replies",
                    at_once));
  }
  if (users_.size() > 1) {
    const auto plan = uses_server() ? std::optional(with_settings(plan_, settings_)) : std::nullopt;
    return {users_curve(image, equal, users_, fidelity(), plan)};
  }
  Progress progress("simulating", int64_t{equal.users} * equal.output_tokens);
  const Instruments instruments{.timeline = timeline, .listener = [&](const Output&) { progress.advance(); }};
  return {measure(image, equal, fidelity(), &instruments)};
}

Trace LoadOptions::read_requests() const {
  TraceOptions options{.lengths_alone = given("--rate")};
  if (given("--time-unit")) {
    options.time_unit = static_cast<TimeUnit>(std::ranges::find(kTimeUnitNames, time_unit_) - kTimeUnitNames);
  }
  Trace trace = read_trace(*trace_file_, options);
  if (trace.has_prefix_hashes) warn("the trace has prefix hashes, but prefixes are not shared: each prompt runs whole");
  if (given("--rate")) draw_times(trace.arrivals, rate_, seed_);
  if (given("--time-scale")) scale_times(trace.arrivals, time_scale_);
  return trace;
}

LoadOptions::Outcome LoadOptions::serve(const Image& image, Timeline* timeline) const {
  std::vector<Arrival> arrivals;
  std::optional<Workload> equal;
  const ServingPlan plan = with_settings(plan_, settings_);
  std::optional<TimeUnit> time_unit;
  if (trace_file_) {
    Trace trace = read_requests();
    arrivals = std::move(trace.arrivals);
    time_unit = trace.time_unit;
  } else if (given("--rate")) {
    arrivals = poisson_arrivals(arrivals_, rate_, input_tokens_, output_tokens_, seed_);
  } else {
    arrivals = arrivals_of(equal.emplace(workload()));
  }
  const int least_cards = given("--rate") && !plan.edge_first ? check_rate(image.design, arrivals, rate_, plan) : 1;
  Served served = serve_load(image.design, arrivals, plan, timeline, least_cards);
  warn_of_requests(image.design, served);
  if (csv_file_) write_output(*csv_file_, requests_csv_output(), to_csv(served));
  Result result = describe_load(image, served, equal, time_unit);
  return {std::move(result), std::move(served)};
}

}  // namespace hardwire
