#include "tools/sweep/grid.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "models/settings/settings.h"
#include "models/settings/units.h"
#include "models/support/error.h"
#include "models/support/separators.h"
#include "models/support/text.h"
#include "tools/measure/measure.h"
#include "tools/sweep/record.h"
#include "tools/sweep/server_load.h"

namespace hardwire::sweep {
namespace {

using Entries = std::vector<YamlEntry>;

constexpr int kMaxValues = 100'000;
constexpr double kMaxGridPoints = 1e15;  // A point's number must survive a spreadsheet.
constexpr int kMaxTokens = 1 << 30;

std::vector<std::string> axis_keys() {
  std::vector<std::string> keys = {kModelKey, kArchKey, kInputTokensKey, kOutputTokensKey,
                                   kUsersKey, kNodeKey, kLinkKindKey};
  keys.insert(keys.end(), server_keys().begin(), server_keys().end());
  keys.reserve(keys.size() + settings().size());
  for (const Setting& setting : settings()) keys.push_back(setting.key);
  return keys;
}

// Names of models, architectures, nodes and links are checked when they are opened.
std::string checked_value(const YamlEntry& entry) {
  if (entry.value.empty()) throw InputError(fmt::format("{}: {} has no values", entry.where, entry.key));
  if (is_server_key(entry.key)) return checked_server_value(entry);
  if (entry.key.starts_with("workload.")) {
    return std::to_string(whole_number(entry, 1, entry.key == kUsersKey ? kMaxUsers : kMaxTokens));
  }
  const Setting* setting = find_setting(entry.key);
  if (setting == nullptr) return entry.value;
  Architecture scratch;
  setting->set(scratch, entry.value, entry.where);
  return setting->text(scratch);
}

std::vector<std::string> range_values(const Axis& axis, const Entries& entries, double factor) {
  const std::vector<std::string> names = {"from", "to", "step", "times", "unit"};
  std::map<std::string, double> given;
  for (const YamlEntry& entry : entries) {
    const std::string name = entry.key.substr(std::min(axis.key.size() + 1, entry.key.size()));
    if (std::ranges::find(names, name) == names.end()) {
      refuse_key({name, "", entry.where}, "a part of a range", names, "{from: 600, to: 1400, step: 200}");
    }
    const std::optional<double> number =
        parse_number(name == "times" ? entry.value : in_own_unit({axis.key, entry.value, entry.where}, factor));
    if (!number) throw InputError(fmt::format("{}: {} is `{}`, not a number", entry.where, entry.key, entry.value));
    given[name] = *number;
  }
  const auto refuse = [&](const std::string& fault, const std::string& hint = "") {
    throw InputError(fmt::format("{}: the range of {} {}", axis.where, axis.key, fault), hint);
  };
  if (given.size() != 3 || !given.contains("from") || !given.contains("to")) {
    refuse("needs `from`, `to`, and either `step` or `times`", "{from: 600, to: 1400, step: 200}");
  }
  const bool adds = given.contains("step");
  const double from = given["from"], to = given["to"], step = given[adds ? "step" : "times"];
  if (to < from) refuse(fmt::format("is empty: it runs from {} up to {}", from, to), "swap `from` and `to`");
  if (adds && step <= 0) refuse(fmt::format("has a step of {}, which must be above 0", step));
  if (!adds && (step <= 1 || from <= 0)) refuse("needs `times` above 1 and `from` above 0");

  constexpr double kRoundingSlack = 1e-9;  // So that 0.1 + 2 * 0.1 reaches 0.3.
  const double count =
      std::floor((adds ? (to - from) / step : std::log(to / from) / std::log(step)) + kRoundingSlack) + 1;
  if (count > kMaxValues) {
    refuse(fmt::format("has {:.6g} values, and the limit is {}", count, with_commas(kMaxValues)), "a larger step");
  }
  std::vector<std::string> values(static_cast<size_t>(count));
  for (int index = 0; std::string & value : values) {
    value = fmt::format("{:.12g}", adds ? from + index * step : from * std::pow(step, index));
    ++index;
  }
  return values;
}

bool is_allowed(const Axis& axis, const std::string& text, double factor) {
  try {
    return parse_number(text) && !checked_value({axis.key, in_own_unit({axis.key, text}, factor)}).empty();
  } catch (const InputError&) {
    return false;
  }
}

// YAML reads [262,144] and [57,8] as two values each. Their author may have meant one, if the key takes that.
void refuse_ambiguous_commas(const Axis& axis, const Entries& items, double factor) {
  const auto is_joined = [&](size_t index) { return index < items.size() && items[index].follows_bare_comma; };
  for (size_t index = 1; index < items.size(); ++index) {
    if (!is_joined(index)) continue;
    const std::string &before = items[index - 1].value, &after = items[index].value;
    const std::string grouped = before + after, decimal = fmt::format("{}.{}", before, after);
    // A number has one decimal comma, and [600,800] by itself is no way to write 600.8.
    const bool may_be_decimal =
        !is_joined(index - 1) && !is_joined(index + 1) && (items.size() > 2 || !after.ends_with('0'));
    std::vector<std::string> readings;
    if (may_group_thousands(before, after.substr(0, after.find('.'))) &&
        (after.starts_with('0') || is_allowed(axis, grouped, factor))) {
      readings.push_back(grouped);
    }
    // With an exponent, so that the point cannot be taken for a separator of thousands in its turn.
    if (may_be_decimal && is_allowed(axis, decimal + "e0", factor)) readings.push_back(decimal);
    if (readings.empty()) continue;
    throw InputError(fmt::format("{}: in the list of {}, {},{} is ambiguous: it may be one value or two", axis.where,
                                 axis.key, before, after),
                     join(readings, " or ") + " for one, or a space after the comma for two");
  }
}

std::vector<std::string> listed_values(const Axis& axis, const Entries& entries, double factor) {
  refuse_ambiguous_commas(axis, entries, factor);
  std::vector<std::string> values;
  values.reserve(entries.size());
  for (const YamlEntry& entry : entries) {
    if (entries.size() > 1 && entry.key != fmt::format("{}.{}", axis.key, values.size())) {
      throw InputError(fmt::format("{}: {} takes one value, one list of values, or one range", entry.where, axis.key));
    }
    values.push_back(in_own_unit({axis.key, entry.value, axis.where}, factor));
  }
  return values;
}

// Turns {value: [1, 2], unit: GHz} into the plain list, or takes the unit out of a range. Returns the unit's factor.
double take_unit(const std::string& key, Entries& entries) {
  const std::string value_key = key + ".value";
  for (YamlEntry& entry : entries) {
    if ((entry.key + ".").starts_with(value_key + ".")) entry.key.replace(0, value_key.size(), key);
  }
  const auto unit = std::ranges::find(entries, key + ".unit", &YamlEntry::key);
  if (unit == entries.end()) return 1;
  if (entries.size() == 1) throw InputError(fmt::format("{}: {} has a unit, and no values", unit->where, key));
  const double factor = unit_factor({key, unit->value, unit->where});
  entries.erase(unit);
  return factor;
}

Axis parse_axis(const std::string& key, Entries entries) {
  Axis axis{key, entries.front().where};
  const double factor = take_unit(key, entries);
  const bool is_listed = entries.front().key == key || entries.front().key == key + ".0";
  std::set<std::string> seen;
  for (const std::string& text : (is_listed ? listed_values : range_values)(axis, entries, factor)) {
    axis.values.push_back(checked_value({key, text, axis.where}));
    if (!seen.insert(axis.values.back()).second) {
      throw InputError(fmt::format("{}: {} takes {} twice", axis.where, key, axis.values.back()), "keep one of them");
    }
  }
  axis.is_numeric = std::ranges::all_of(axis.values, [](const auto& value) { return cell_number(value).has_value(); });
  if (axis.is_numeric) std::ranges::sort(axis.values, {}, [](const std::string& value) { return *cell_number(value); });
  return axis;
}

}  // namespace

std::vector<Axis> parse_axes(const Entries& entries) {
  const std::vector<std::string> known = axis_keys();
  std::vector<std::string> order;
  std::map<std::string, Entries> by_key;
  for (YamlEntry entry : entries) {
    const auto key =
        std::ranges::find_if(known, [&](const auto& one) { return (entry.key + ".").starts_with(one + "."); });
    if (key == known.end()) {
      for (const std::string tail : {".0", ".value", ".unit", ".from", ".to", ".step", ".times"}) {
        if (entry.key.ends_with(tail)) entry.key.resize(entry.key.size() - tail.size());
      }
      refuse_key(entry, "a setting, `model`, `arch` or a key of the workload", known,
                 "`hardwire presets hc1` to list the settings");
    }
    if (!by_key.contains(*key)) order.push_back(*key);
    by_key[*key].push_back(entry);
  }
  std::vector<Axis> axes;
  axes.reserve(order.size());
  double points = 1;
  for (const std::string& key : order) {
    const Axis& axis = axes.emplace_back(parse_axis(key, by_key[key]));
    points *= axis.size();
    if (points <= kMaxGridPoints) continue;
    throw InputError(fmt::format("{}: with {} the grid has {:.3g} points, and the limit is {}, or {:g} for a search",
                                 axis.where, key, points, with_commas(kMaxPoints), kMaxGridPoints),
                     "fewer values");
  }
  return axes;
}

int64_t whole_number(const YamlEntry& entry, int64_t min, int64_t max) {
  refuse_ambiguous_point(entry.where + ": " + entry.key, entry.value,
                         {.max = static_cast<double>(max), .has_thousandths = false});
  const std::optional<double> value = parse_number(entry.value);
  if (!value || *value != std::floor(*value) || *value < static_cast<double>(min) ||
      *value > static_cast<double>(max)) {
    throw InputError(fmt::format("{}: {} is {}, and must be a whole number from {} to {}", entry.where, entry.key,
                                 entry.value.empty() ? "empty" : entry.value, with_commas(min), with_commas(max)));
  }
  return static_cast<int64_t>(*value);
}

void refuse_key(const YamlEntry& entry, const std::string& kind, const std::vector<std::string>& known,
                const std::string& hint) {
  if (parse_number(entry.key.substr(entry.key.rfind('.') + 1))) {
    throw InputError(
        fmt::format("{}: {} is not {}: between braces, a comma starts the next key", entry.where, entry.key, kind),
        "numbers without commas");
  }
  // A key that lacks its section or its unit.
  const auto longer = std::ranges::find_if(
      known, [&](const auto& key) { return key.ends_with("." + entry.key) || key.starts_with(entry.key + "_"); });
  const std::string nearest = longer != known.end() ? *longer : nearest_name(entry.key, known);
  throw InputError(fmt::format("{}: {} is not {}", entry.where, entry.key, kind), nearest.empty() ? hint : nearest);
}

int64_t Grid::size() const {
  int64_t points = 1;
  for (const Axis& axis : axes) points *= axis.size();
  return points;
}

std::vector<int> Grid::coordinates(int64_t point) const {
  std::vector<int> chosen(axes.size());
  for (size_t axis = axes.size(); axis-- > 0; point /= axes[axis].size()) {
    chosen[axis] = static_cast<int>(point % axes[axis].size());
  }
  return chosen;
}

int64_t Grid::point(const std::vector<int>& coordinates) const {
  int64_t number = 0;
  for (size_t axis = 0; axis < axes.size(); ++axis) number = number * axes[axis].size() + coordinates[axis];
  return number;
}

const Axis* Grid::find(const std::string& key) const {
  const auto axis = std::ranges::find(axes, key, &Axis::key);
  return axis == axes.end() ? nullptr : &*axis;
}

}  // namespace hardwire::sweep
