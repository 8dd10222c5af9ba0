// CLI11's own conversions are not used: they wrap negative numbers, and read 010 as eight.
#include "tools/cli/option.h"

#include <algorithm>
#include <charconv>
#include <sstream>

namespace hardwire {
namespace {

using enum Option::Takes;

std::string long_name(const std::string& name) { return split_list(name).back(); }

}  // namespace

const Option* find_option(const std::vector<Option>& options, const std::string& word) {
  const auto found = std::ranges::find_if(options, [&](const Option& option) {
    return !option.is_argument() && std::ranges::count(split_list(option.name), word) > 0;
  });
  return found == options.end() ? nullptr : &*found;
}

Words long_names(const std::vector<Option>& options) {
  Words names = {"--help"};
  for (const Option& option : options) {
    if (!option.is_argument()) names.push_back(long_name(option.name));
  }
  return names;
}

Words split_list(const std::string& list) {
  Words items;
  std::istringstream stream(list + ",");
  for (std::string item; std::getline(stream >> std::ws, item, ',');) {
    items.push_back(item.erase(item.find_last_not_of(' ') + 1));
  }
  return items;
}

std::vector<int> parse_counts(const api::CountRange& range, const std::string& list) {
  const Words items = split_list(list);
  std::vector<int> counts(items.size());
  std::ranges::transform(items, counts.begin(), [&](const std::string& item) { return range.parse(item); });
  return counts;
}

uint64_t parse_seed(const std::string& text) {
  uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) api::refuse_number("--seed", text, "a whole number from 0 to 2^64 - 1");
  return value;
}

Option flag(const std::string& name, bool& value, const std::string& help) {
  return {name, "", help, kNothing, [&value](const std::string&) { value = true; }};
}

Option argument(const std::string& name, std::string& value, const std::string& help) {
  return text(name, "", value, help).required();
}

Option comma_list(const std::string& name, const std::string& value_name, Words& value, const std::string& help) {
  return {name, value_name, help, kOne, [&value](const std::string& given) { value = split_list(given); }};
}

Option assignments(const std::string& name, Words& value, const std::string& help) {
  return {name, "KEY=VALUE", help, kMany, [&value](const std::string& given) { value.push_back(given); }};
}

Option count(const api::CountRange& range, std::optional<int>& value, const std::string& help) {
  return {std::string(range.option), "N", help, kOne,
          [range, &value](const std::string& given) { value = range.parse(given); }};
}

Option real(const api::RealRange& range, std::optional<double>& value, const std::string& help) {
  return {std::string(range.option), "X", help, kOne,
          [range, &value](const std::string& given) { value = range.parse(given); }};
}

Option real(const std::string& name, double& value, const std::string& help) {
  return {name, "X", help, kOne, [name, &value](const std::string& given) {
            const std::optional<double> number = parse_number(given);
            if (!number) api::refuse_number(name, given, "a number");
            value = *number;
          }};
}

}  // namespace hardwire
