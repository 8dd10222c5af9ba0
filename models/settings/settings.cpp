#include "models/settings/settings.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "models/settings/setting_table.h"
#include "models/support/error.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

// The smallest value that may be given as a number.
double least_number(const Setting& setting) {
  return setting.min + (setting.is_whole() ? static_cast<double>(setting.names.size()) : 0);
}

bool accepts(const Setting& setting, double value) {
  return value >= least_number(setting) && value <= setting.max &&
         (!setting.is_whole() || value == std::floor(value)) &&
         (setting.step == Setting::Step::kAny || std::has_single_bit(static_cast<unsigned>(value)));
}

[[noreturn]] void refuse(const Setting& setting, const std::string& text, const std::string& where) {
  throw InputError(fmt::format("{}: {} is {}, and must be {}", where, setting.key, text, setting.allowed()));
}

}  // namespace

const std::vector<Setting>& settings() {
  static const std::vector<Setting> all = [] {
    std::vector<Setting> both = design_settings();
    std::ranges::move(technology_settings(), std::back_inserter(both));
    return both;
  }();
  return all;
}

const Setting* find_setting(const std::string& key) {
  static const auto by_key = [] {
    std::unordered_map<std::string, const Setting*> index;
    for (const Setting& setting : settings()) index[setting.key] = &setting;
    return index;
  }();
  const auto found = by_key.find(key);
  return found == by_key.end() ? nullptr : found->second;
}

bool Setting::is_named(const Architecture& arch) const { return !names.empty() && get(arch) < least_number(*this); }

std::string Setting::text(const Architecture& arch) const {
  return is_named(arch) ? names[static_cast<size_t>(get(arch))] : fmt::format("{}", get(arch));
}

void Setting::set(Architecture& arch, const std::string& text, const std::string& where) const {
  const auto same_name = [&](const std::string& name) { return strcasecmp(name.c_str(), text.c_str()) == 0; };
  if (const auto named = std::ranges::find_if(names, same_name); named != names.end()) {
    return field.put(arch, static_cast<double>(named - names.begin()));
  }
  const std::optional<double> value = parse_number(text);
  if (!value || !accepts(*this, *value)) refuse(*this, text.empty() ? "empty" : text, where);
  field.put(arch, *value);
}

void Setting::set(Architecture& arch, double value, const std::string& where) const {
  if (!accepts(*this, value)) refuse(*this, fmt::format("{}", value), where);
  field.put(arch, value);
}

std::string Setting::allowed() const {
  const auto text = [](double value) {
    return value == std::floor(value) ? with_commas(static_cast<int64_t>(value)) : fmt::format("{}", value);
  };
  const double least = least_number(*this);
  if (least > max) return "one of " + join(names);
  const char* kind = is_whole() ? "a whole number" : "a number";
  return fmt::format("{}{} from {} to {}", names.empty() ? "" : join(names) + " or ",
                     step == Step::kPowerOfTwo ? "a power of two" : kind, text(least), text(max));
}

}  // namespace hardwire
