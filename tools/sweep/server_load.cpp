#include "tools/sweep/server_load.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "models/support/error.h"
#include "models/support/separators.h"
#include "models/support/text.h"
#include "tools/serving/bounds.h"
#include "tools/serving/load_result.h"
#include "tools/serving/router.h"
#include "tools/serving/sessions.h"

namespace hardwire::sweep {
namespace {

constexpr const char *kTimeUnitKey = "workload.time_unit", *kTimeScaleKey = "workload.time_scale";
constexpr const char *kRateKey = "workload.rate", *kArrivalsKey = "workload.arrivals";
constexpr const char *kTurnsKey = "workload.turns", *kContextKey = "workload.context_tokens",
                     *kToolKey = "workload.tool_ms";
constexpr std::string_view kServing = "serving.";

struct NumericKey {
  std::string key;
  double min = 0, max = 0;
  bool is_whole = false;
};

const std::vector<NumericKey>& numeric_keys() {
  static const std::vector<NumericKey> all = [] {
    std::vector<NumericKey> keys = {
        {kTimeScaleKey, 0, 1e9},         {kRateKey, 1e-6, 1e9},           {kArrivalsKey, 1, kMaxArrivals, true},
        {kTurnsKey, 1, kMaxTurns, true}, {kContextKey, 0, 1 << 30, true}, {kToolKey, 0, 3.6e6},
        {kCardsKey, 1, kMaxCards, true}};
    for (const ServingSetting& setting : serving_settings()) {
      if (!setting.key.starts_with("remote.")) keys.push_back({std::string(kServing) + setting.key, 0, setting.max});
    }
    return keys;
  }();
  return all;
}

}  // namespace

const std::vector<std::string>& server_keys() {
  static const std::vector<std::string> all = [] {
    std::vector<std::string> keys = {kRequestsKey, kTimeUnitKey};
    for (const NumericKey& numeric : numeric_keys()) keys.push_back(numeric.key);
    return keys;
  }();
  return all;
}

bool is_server_key(const std::string& key) { return std::ranges::count(server_keys(), key) > 0; }

std::string checked_server_value(const YamlEntry& entry) {
  if (entry.key == kTimeUnitKey && std::ranges::count(kTimeUnitNames, entry.value) == 0)
    throw InputError(fmt::format("{}: {} is {}, and must be s, ms or us", entry.where, entry.key, entry.value));
  const auto numeric = std::ranges::find(numeric_keys(), entry.key, &NumericKey::key);
  if (numeric == numeric_keys().end()) return entry.value;
  const auto& [key, min, max, is_whole] = *numeric;
  if (is_whole) return std::to_string(whole_number(entry, std::llround(min), std::llround(max)));
  refuse_ambiguous_point(entry.where + ": " + key, entry.value, {.max = max});
  const std::optional<double> value = parse_number(entry.value);
  if (value && *value >= min && *value <= max) return fmt::format("{}", *value);
  throw InputError(
      fmt::format("{}: {} is {}, and must be a number from {:g} to {:g}", entry.where, key, entry.value, min, max));
}

void check_server_keys(const Grid& grid) {
  using Pair = std::pair<const char*, const char*>;
  for (const auto& [one, other] : {Pair{kRequestsKey, kTurnsKey},
                                   {kRequestsKey, kArrivalsKey},
                                   {kRequestsKey, kUsersKey},
                                   {kRequestsKey, kInputTokensKey},
                                   {kRequestsKey, kOutputTokensKey},
                                   {kRateKey, kUsersKey},
                                   {kRateKey, kTimeScaleKey},
                                   {kRateKey, kTimeUnitKey}}) {
    if (grid.find(one) != nullptr && grid.find(other) != nullptr)
      throw InputError(fmt::format("{}: {} cannot be combined with {}", grid.find(one)->where, one, other),
                       "leave one out");
  }
  for (const auto& [one, other] : {Pair{kTimeUnitKey, kRequestsKey},
                                   {kTimeScaleKey, kRequestsKey},
                                   {kArrivalsKey, kRateKey},
                                   {kContextKey, kTurnsKey},
                                   {kToolKey, kTurnsKey}}) {
    if (grid.find(one) != nullptr && grid.find(other) == nullptr)
      throw InputError(fmt::format("{}: {} needs {}", grid.find(one)->where, one, other));
  }
  if (const Axis* unit = grid.find(kTimeUnitKey); unit != nullptr && unit->size() > 1)
    throw InputError(fmt::format("{}: {} takes one value", unit->where, kTimeUnitKey), "vary workload.time_scale");
}

double ServerLoad::number(const std::string& key, double otherwise) const {
  return value(key) != nullptr ? *cell_number(*value(key)) : otherwise;
}

TraceOptions ServerLoad::trace_options() const {
  TraceOptions options{.lengths_alone = value(kRateKey) != nullptr};
  if (const std::string* unit = value(kTimeUnitKey))
    options.time_unit = static_cast<TimeUnit>(std::ranges::find(kTimeUnitNames, *unit) - kTimeUnitNames);
  return options;
}

std::string ServerLoad::options() const {
  std::string text;
  for (const auto& [key, given] : values_) {
    if (key == kRequestsKey || (key.starts_with("serving.router.") && number(kCardsKey, 1) == 1)) continue;
    std::string flag = key.substr(key.find('.') + 1);
    if (!key.starts_with(kServing)) std::ranges::replace(flag, '_', '-');
    text +=
        key.starts_with(kServing) ? fmt::format(" --serving {}={}", flag, given) : fmt::format(" --{} {}", flag, given);
  }
  return text;
}

Sessions ServerLoad::sessions() const { return {count(kTurnsKey, 1), count(kContextKey, 0), number(kToolKey, 0)}; }

Served ServerLoad::run(const Design& design, const Workload& workload, const Trace* trace) const {
  ServingPlan plan = with_settings({.cards = count(kCardsKey, 1)});
  for (const ServingSetting& setting : serving_settings())
    setting.field(plan) = number(std::string(kServing) + setting.key, setting.field(plan));
  if (trace == nullptr) check_sessions(design, workload, sessions());

  Workload openers = workload;
  if (value(kRateKey) != nullptr) openers.users = count(kArrivalsKey, kDefaultArrivals);
  Arrivals arrivals = trace != nullptr ? trace->arrivals : arrivals_of(openers);
  if (value(kRateKey) != nullptr) draw_times(arrivals, number(kRateKey, 0), /*seed=*/0);
  if (value(kTimeScaleKey) != nullptr) scale_times(arrivals, number(kTimeScaleKey, 1));
  if (value(kTurnsKey) != nullptr) arrivals = as_sessions(arrivals, sessions());

  if (value(kRateKey) != nullptr &&
      cards_to_keep_up(design, arrivals, number(kRateKey, 0), plan).value_or(kMaxCards + 1) > plan.cards) {
    throw InputError(fmt::format("the server cannot keep up with {} {}", kRateKey, *value(kRateKey)));
  }
  return serve_load(design, arrivals, plan);
}

Result ServerLoad::describe(const Image& image, const Served& served) const {
  Result result = describe_load(image, served);
  if (value(kTurnsKey) != nullptr) add_sessions(result, served, sessions());
  result.json()[kBudgetShortfallCell] =
      std::max(served.plan.budget.share - within_budget(served).value_or(WithinBudget{}).all, 0.0);
  return result;
}

}  // namespace hardwire::sweep
