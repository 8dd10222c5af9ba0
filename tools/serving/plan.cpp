#include "tools/serving/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>

#include "models/presets/presets.h"
#include "models/settings/architecture.h"
#include "models/support/error.h"
#include "models/support/separators.h"
#include "models/support/text.h"
#include "models/support/yaml.h"

namespace hardwire {
namespace {

void set(ServingPlan& plan, const std::string& key, const std::string& text) {
  const auto setting = std::ranges::find(serving_settings(), key, &ServingSetting::key);
  if (setting == serving_settings().end()) {
    std::vector<std::string> keys(serving_settings().size());
    std::ranges::transform(serving_settings(), keys.begin(), &ServingSetting::key);
    const std::string nearest = nearest_name(key, keys);
    throw InputError(fmt::format("--serving has no setting {}", key), nearest.empty() ? join(keys) : nearest);
  }
  refuse_ambiguous_point("--serving " + key, text, {.max = setting->max});
  const std::optional<double> value = parse_number(text);
  if (!value || *value < 0 || *value > setting->max) {
    throw InputError(fmt::format("--serving {} is {}, and must be a number from 0 to {}", key,
                                 text.empty() ? "empty" : text, with_commas(static_cast<int64_t>(setting->max))));
  }
  setting->field(plan) = *value;
}

// The flag without which a setting has no effect, if it is missing.
const char* missing_flag(const ServingPlan& plan, const std::string& key) {
  if (key.starts_with("router.") && !plan.has_router()) return "--cards above 1";
  if (key.starts_with("remote.") && !plan.edge_first) return "--edge-first";
  return nullptr;
}

void check_failure(const ServingPlan& plan) {
  const int cards = plan.cards == kAuto ? kMaxCards : plan.cards;
  if (plan.failure->card >= cards) {
    throw InputError(
        fmt::format("--fail-card names card {}, and the cards run from 0 to {}", plan.failure->card, cards - 1));
  }
  if (cards == 1 && !plan.edge_first) {
    throw InputError("--fail-card would leave nowhere to finish the requests", "--cards 2, or --edge-first");
  }
}

}  // namespace

double Budget::ratio(double first_ms, double each_ms, double whole_ms) const {
  const auto over = [](double ms, double limit_ms) { return ms > 0 ? ms / limit_ms : 0; };
  return std::max({over(first_ms, ttft_ms), over(each_ms, token_ms), over(whole_ms, reply_ms)});
}

double Budget::ratio_at_share(Spool<double> ratios) const {
  constexpr double kRounding = 1e-12;  // 0.07 * 100 is just over 7.
  const auto count = static_cast<ptrdiff_t>(std::ceil((share - kRounding) * static_cast<double>(ratios.size())));
  if (count < 1) return 0;
  ratios.sort();
  return ratios[count - 1];
}

const std::vector<ServingSetting>& serving_settings() {
#define SETTING(key) #key, [](ServingPlan& plan) -> double& { return plan.key; }
  static const std::vector<ServingSetting> all = {
      {SETTING(budget.reply_ms), 1e9},
      {SETTING(budget.token_ms), 1e9},
      {SETTING(budget.ttft_ms), 1e9},
      {SETTING(budget.share), 1},
      {SETTING(router.request_us), 1e6},
      {SETTING(router.token_us), 1e4},
      {SETTING(router.prefix_weight), 1e3},
      {SETTING(remote.max_wait_ms), 1e9},
      {SETTING(remote.ttft_ms), 1e6},
      {SETTING(remote.token_ms), 1e3},
      {SETTING(remote.usd_per_million_input), 1e6},
      {SETTING(remote.usd_per_million_output), 1e6},
  };
#undef SETTING
  return all;
}

ServingPlan with_settings(ServingPlan plan, const std::vector<std::string>& overrides) {
  constexpr std::string_view kValue = ".value";
  for (const YamlEntry& entry : parse_yaml(std::string(*preset_text("serving", "default")), "the serving preset")) {
    if (entry.key.ends_with(kValue)) set(plan, entry.key.substr(0, entry.key.size() - kValue.size()), entry.value);
  }
  std::set<std::string> given;
  for (const std::string& assignment : overrides) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos)
      throw InputError(fmt::format("--serving is {}, and must be KEY=VALUE", assignment));
    const std::string key = assignment.substr(0, equals);
    set(plan, key, assignment.substr(equals + 1));
    if (!given.insert(key).second) throw InputError(fmt::format("--serving {} is given twice", key));
    if (const char* flag = missing_flag(plan, key)) throw InputError(fmt::format("--serving {} needs {}", key, flag));
  }
  if (plan.failure) check_failure(plan);
  if (plan.faults && plan.faults->chance[kRemoval] > 0)
    throw InputError("a server takes no --faults removal", "--fail-card CARD@SECONDS");
  return plan;
}

}  // namespace hardwire
