// CLI11's own conversions are not used: they wrap negative numbers, and take 010 for eight.
#include "tools/cli/option.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "models/support/error.h"
#include "models/support/output.h"
#include "models/support/separators.h"
#include "models/support/text.h"
#include "sim/card/timeline.h"
#include "sim/pcie/faults.h"

namespace hardwire {
namespace {

using enum Option::Takes;

[[noreturn]] void refuse(const std::string& name, const std::string& text, const std::string& allowed,
                         const std::string& hint = "") {
  throw InputError(fmt::format("{} is {}, and must be {}", name, text.empty() ? "empty" : text, allowed), hint);
}

// The limits in a refusal have commas, which a number that is typed may not.
std::string comma_hint(const std::string& text) {
  return text.find(',') == std::string::npos ? "" : "one number, without commas";
}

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

double parse_real(const std::string& name, const std::string& text, double min, double max) {
  refuse_ambiguous_point(name, text, {.max = max});
  const std::optional<double> value = parse_number(text);
  if (!value || *value < min || *value > max)
    refuse(name, text, fmt::format("a number from {:g} to {:g}", min, max), comma_hint(text));
  return *value;
}

int parse_count(const std::string& name, const std::string& text, int min, int max) {
  refuse_ambiguous_point(name, text, {.has_thousandths = false});
  const std::optional<double> value = parse_number(text);
  if (!value || *value != std::floor(*value) || *value < min || *value > max) {
    refuse(name, text, fmt::format("a whole number from {} to {}", with_commas(min), with_commas(max)),
           comma_hint(text));
  }
  return static_cast<int>(*value);
}

Option flag(const std::string& name, bool& value, const std::string& help) {
  return {name, "", help, kNothing, [&value](const std::string&) { value = true; }};
}

Option text(const std::string& name, const std::string& value_name, std::optional<std::string>& value,
            const std::string& help) {
  return {name, value_name, help, kOne, [&value](const std::string& given) { value = given; }};
}

Option output_file(const std::string& name, OutputKind (*kind)(), std::optional<std::string>& value,
                   const std::string& help) {
  return text(name, "FILE", value, help).output(kind);
}

Option argument(const std::string& name, std::string& value, const std::string& help) {
  return Option{name, "", help, kOne, [&value](const std::string& given) { value = given; }}.required().input();
}

Option choice(const std::string& name, const Words& choices, std::string& value, const std::string& help) {
  const auto read = [=, &value](const std::string& given) {
    if (std::ranges::find(choices, given) == choices.end()) refuse(name, given, "one of " + join(choices));
    value = given;
  };
  return Option{name, join(choices, "|"), help, kOne, read}.suggesting(choices);
}

Option count(const std::string& name, int& value, int min, int max, const std::string& help) {
  return {name, "N", help, kOne, [=, &value](const std::string& given) { value = parse_count(name, given, min, max); }};
}

Option real(const std::string& name, double& value, const std::string& help) {
  return {name, "X", help, kOne, [=, &value](const std::string& given) {
            const std::optional<double> number = parse_number(given);
            if (!number) refuse(name, given, "a number", comma_hint(given));
            value = *number;
          }};
}

Option real(const std::string& name, double& value, double min, double max, const std::string& help) {
  return {name, "X", help, kOne, [=, &value](const std::string& given) { value = parse_real(name, given, min, max); }};
}

Option seed(uint64_t& value, const std::string& help) {
  return {"--seed", "N", help, kOne, [&value](const std::string& given) {
            const char* end = given.data() + given.size();
            const auto [stop, error] = std::from_chars(given.data(), end, value);
            if (error != std::errc() || stop != end)
              refuse("--seed", given, "a whole number from 0 to 2^64 - 1", comma_hint(given));
          }};
}

Option threads(int& value) {
  constexpr int kMaxThreads = 1024;
  return count("--threads", value, 1, kMaxThreads,
               "Threads to compute with; they never change a result (default: all cores)");
}

Option faults(std::optional<Faults>& value) {
  Option option{"--faults", "KIND=CHANCE,...", "Inject faults on each card's link, such as hang=1e-4,seed=7", kOne,
                [&value](const std::string& list) { value = parse_faults(list); }};
  for (const char* kind : kFaultNames) option.suggestions.push_back(fmt::format("{}=", kind));
  return option;
}

Option timeline_file(std::optional<std::string>& value) {
  return output_file("--timeline", timeline_output, value, "Write a trace for ui.perfetto.dev");
}

}  // namespace hardwire
