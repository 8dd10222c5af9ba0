#include "models/settings/evidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "models/settings/settings.h"
#include "models/settings/units.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

constexpr std::string_view kValue = ".value", kUnit = ".unit";
constexpr std::string_view kParts[] = {kValue, kUnit, ".range.0", ".range.1", ".grade", ".source"};

std::string_view part_of(const std::string& entry_key) {
  const auto* found = std::ranges::find_if(kParts, [&](std::string_view part) { return entry_key.ends_with(part); });
  return found == std::end(kParts) ? "" : *found;
}

Evidence users_word(double value) { return {"", value, value, "U", "Set by the user"}; }

void set_value(Architecture& arch, const Setting& setting, const YamlEntry& entry) {
  const double before = setting.get(arch);
  setting.set(arch, entry.value, entry.where);
  const double value = setting.get(arch);
  if (value == before) return;
  const auto found = arch.evidence.find(setting.key);
  if (found == arch.evidence.end()) return;

  const Evidence old = std::exchange(found->second, users_word(value));
  Evidence& evidence = found->second;
  evidence.unit = old.unit;
  if (before == 0 || value == 0) return;
  const double ends[] = {old.low / before * value, old.high / before * value};
  evidence.low = std::clamp(std::ranges::min(ends), setting.min, value);
  evidence.high = std::clamp(std::ranges::max(ends), value, setting.max);
  if (!setting.is_whole()) return;
  evidence.low = std::round(evidence.low);
  evidence.high = std::round(evidence.high);
}

// An end of a range must be a value that the setting can take.
double range_end(Architecture& arch, const Setting& setting, const YamlEntry& entry) {
  const double value = setting.get(arch);
  setting.set(arch, entry.value, entry.where + ", in its range");
  const double end = setting.get(arch);
  setting.field.put(arch, value);
  return end;
}

}  // namespace

std::string setting_key(const std::string& entry_key) {
  return entry_key.substr(0, entry_key.size() - part_of(entry_key).size());
}

bool is_evidence(const std::string& entry_key) { return !part_of(entry_key).empty() && part_of(entry_key) != kValue; }

std::vector<YamlEntry> in_own_units(std::vector<YamlEntry> entries, const std::string& prefix) {
  std::map<std::string, YamlEntry> units;
  for (const YamlEntry& entry : entries) {
    const std::string key = prefix + setting_key(entry.key);
    if (part_of(entry.key) == kUnit && find_setting(key) != nullptr) units[key] = {key, entry.value, entry.where};
  }
  std::set<std::string> with_numbers;
  for (YamlEntry& entry : entries) {
    const std::string key = prefix + setting_key(entry.key);
    if (find_setting(key) == nullptr || (is_evidence(entry.key) && !part_of(entry.key).starts_with(".range"))) continue;
    with_numbers.insert(key);
    const auto unit = units.find(key);
    const double factor = unit == units.end() ? 1 : unit_factor(unit->second);
    entry.value = in_own_unit({key, entry.value, entry.where}, factor);
    if (factor != 1) entry.where += fmt::format(", converted from {} to {}", unit->second.value, unit_of(key));
  }
  for (const auto& [key, unit] : units) {
    if (with_numbers.contains(key) || unit_factor(unit) == 1) continue;
    throw InputError(fmt::format("{}: {} is in {}, and the unit {} has no value beside it to convert", unit.where, key,
                                 unit_of(key), unit.value),
                     "the value and its unit in one file, or both with --set");
  }
  return entries;
}

bool apply_to_setting(Architecture& arch, const YamlEntry& entry) {
  const Setting* setting = find_setting(setting_key(entry.key));
  if (setting == nullptr) {
    const auto owns = [&](const Setting& other) { return entry.key.starts_with(other.key + "."); };
    const auto owner = std::ranges::find_if(settings(), owns);
    if (owner == settings().end()) return false;
    throw InputError(
        fmt::format("{}: {} is a list or a mapping, and must be {}", entry.where, owner->key, owner->allowed()),
        "a plain value, or only the keys value, unit, range: [low, high], grade and source; a comma in a number "
        "starts another item");
  }
  if (!is_evidence(entry.key)) {
    set_value(arch, *setting, entry);
    return true;
  }
  Evidence& evidence = arch.evidence.try_emplace(setting->key, users_word(setting->get(arch))).first->second;
  const std::string_view part = part_of(entry.key);
  if (part == kUnit && !entry.value.empty()) evidence.unit = unit_of(setting->key);
  if (part == ".range.0") evidence.low = range_end(arch, *setting, entry);
  if (part == ".range.1") evidence.high = range_end(arch, *setting, entry);
  if (part == ".grade") evidence.grade = entry.value;
  if (part == ".source") evidence.source = entry.value;
  return true;
}

void check_evidence(const Architecture& arch) {
  for (const auto& [key, evidence] : arch.evidence) {
    const double value = find_setting(key)->get(arch);
    if (value < evidence.low || value > evidence.high) {
      throw InputError(fmt::format("{} is {}, outside its range of {} to {}", key, value, evidence.low, evidence.high),
                       "range: [low, high], with the value between them");
    }
  }
}

}  // namespace hardwire
