#include "tools/sweep/goals.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "models/settings/settings.h"
#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/separators.h"
#include "models/support/text.h"
#include "tools/sweep/grid.h"

namespace hardwire::sweep {

Constraint parse_constraint(const YamlEntry& entry) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::string_view text = trimmed(entry.value);
  const size_t start = std::min(text.find_first_of("<>="), text.size());
  const size_t end = std::min(text.find_first_not_of("<>=", start), text.size());
  const std::string_view key = trimmed(text.substr(0, start)), relation = text.substr(start, end - start);
  const auto between = [&](double low, double high) {
    return Constraint{std::string(key), entry.where, std::string(text), low, high};
  };
  if (const std::optional<double> limit = parse_number(trimmed(text.substr(end))); limit && !key.empty()) {
    refuse_ambiguous_point(fmt::format("{}: the limit of {}", entry.where, key), trimmed(text.substr(end)));
    if (relation == "<=") return between(-kInfinity, *limit);
    if (relation == "<") return between(-kInfinity, std::nextafter(*limit, -kInfinity));
    if (relation == ">=") return between(*limit, kInfinity);
    if (relation == ">") return between(std::nextafter(*limit, kInfinity), kInfinity);
    if (relation == "==") return between(*limit, *limit);
  }
  throw InputError(fmt::format("{}: `{}` is not a constraint: a key, then <=, >=, <, > or ==, then a number with no "
                               "unit or comma",
                               entry.where, text),
                   "\"chip.area_mm2 <= 815\"");
}

bool depends_on_level(const std::string& name) {
  const auto is_in = [&](const char* section) { return name.starts_with(section); };
  return std::ranges::none_of(std::array{"model.", "chip.", "accuracy."}, is_in) && name != kQueuedUsersCell &&
         name != kEstimateErrorCell && name != kInputTokensKey && name != kOutputTokensKey && name != kUsersKey &&
         find_setting(name) == nullptr;
}

std::vector<std::string> Goals::keys() const {
  std::vector<std::string> all;
  all.reserve(objectives.size() + constraints.size());
  for (const Objective& objective : objectives) all.push_back(objective.key);
  for (const Constraint& constraint : constraints) all.push_back(constraint.key);
  return all;
}

void Goals::forbid_queuing_if_speed_is_a_goal() {
  const auto is_user_speed = [](const std::string& key) {
    return key == "performance.tokens_per_s_per_user" || key.starts_with("performance.tpot");
  };
  if (std::ranges::none_of(keys(), is_user_speed)) return;
  constraints.push_back(parse_constraint({.value = fmt::format("{} <= 0", kQueuedUsersCell)}));
}

Score Goals::score(const Record& record, std::string& reason) const {
  reason = (record.status == Record::Status::kFailed ? kFailedPrefix : "") + record.reason;
  if (!record.done()) return {};
  Score score;
  for (const std::string& key : keys()) {
    const std::string* cell = find_cell(record.cells, key);
    const std::optional<double> value = cell != nullptr ? cell_number(*cell) : std::nullopt;
    if (!value) {
      reason = "this point has no number for " + key;
      return {};
    }
    score.values.push_back(*value);
  }
  std::vector<std::string> broken;
  for (size_t index = objectives.size(); const Constraint& constraint : constraints) {
    const double value = score.values[index++];
    if (value >= constraint.low && value <= constraint.high) continue;
    broken.push_back(fmt::format("breaks {} with {:.6g}", constraint.text, value));
    if (constraint.key == kQueuedUsersCell) {
      broken.back() += ": its KV pages or slots cannot hold all users at once, and a user's speed leaves out the wait";
    }
  }
  reason = join(broken, "; ");
  score.feasible = broken.empty();
  return score;
}

bool Goals::is_decided_by(const Record& simulated) const {
  std::string reason;
  return simulated.status == Record::Status::kRefused || !score(simulated, reason).values.empty();
}

Score Goals::best_case(const Record& estimated) const {
  std::string reason;
  Score best = score(estimated, reason);
  const std::string* cell = find_cell(estimated.cells, kEstimateErrorCell);
  if (best.values.empty() || cell == nullptr) return best;
  const double error = cell_number(*cell).value_or(0);
  // The range of the values that would have an estimate within that error.
  const auto range = [&](const std::string& key, double value) -> std::pair<double, double> {
    if (!depends_on_level(key)) return {value, value};
    return std::minmax({value / (1 + error), value / (1 - error)});
  };
  auto value = best.values.begin();
  for (const Objective& objective : objectives) {
    const auto [low, high] = range(objective.key, *value);
    *value++ = objective.maximize ? high : low;
  }
  best.feasible = std::ranges::all_of(constraints, [&](const Constraint& constraint) {
    const auto [low, high] = range(constraint.key, *value++);
    return high >= constraint.low && low <= constraint.high;
  });
  return best;
}

bool Goals::dominates(const Score& one, const Score& other) const {
  bool is_better = false;
  for (size_t index = 0; index < objectives.size(); ++index) {
    if (one.values[index] == other.values[index]) continue;
    if ((one.values[index] > other.values[index]) != objectives[index].maximize) return false;
    is_better = true;
  }
  return is_better;
}

std::vector<size_t> Goals::front(const std::vector<Score>& scores) const {
  const auto beats = [&](size_t a, size_t b, size_t objective) {
    const double ours = scores[a].values[objective], theirs = scores[b].values[objective];
    return objectives[objective].maximize ? ours > theirs : ours < theirs;
  };
  const auto precedes = [&](size_t a, size_t b) {
    for (size_t objective = 0; objective < objectives.size(); ++objective) {
      if (beats(a, b, objective) || beats(b, a, objective)) return beats(a, b, objective);
    }
    return false;
  };

  std::vector<size_t> order, best;
  for (size_t index = 0; index < scores.size(); ++index) {
    if (scores[index].feasible && !objectives.empty()) order.push_back(index);
  }
  // After sorting, a score can be dominated only by an earlier score, and then also by a score already on the front.
  std::ranges::stable_sort(order, precedes);
  for (const size_t index : order) {
    if (std::none_of(best.rbegin(), best.rend(), [&](size_t kept) { return dominates(scores[kept], scores[index]); })) {
      best.push_back(index);
    }
  }
  return best;
}

}  // namespace hardwire::sweep
