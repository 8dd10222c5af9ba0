// Reads the values of options. CLI11's own conversions wrap negative numbers and take 010 for eight.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "models/support/error.h"
#include "models/support/text.h"
#include "tools/cli/command.h"

namespace hardwire {
namespace {

using enum Option::Takes;

[[noreturn]] void refuse(const std::string& name, const std::string& text, const std::string& allowed) {
  throw InputError(fmt::format("{} is {}, and must be {}", name, text.empty() ? "empty" : text, allowed));
}

}  // namespace

int parse_count(const std::string& name, const std::string& text, int min, int max) {
  const std::optional<double> value = parse_number(text);
  if (!value || *value != std::floor(*value) || *value < min || *value > max) {
    refuse(name, text, fmt::format("a whole number from {} to {}", with_commas(min), with_commas(max)));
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

// Checked at once, so that no long run ends in a file that cannot be written.
Option output_file(const std::string& name, std::optional<std::string>& value, const std::string& help) {
  return {name, "FILE", help, kOne, [=, &value](const std::string& given) {
            namespace fs = std::filesystem;
            const bool writable =
                !given.empty() && !fs::is_directory(given) &&
                access(fs::exists(given) ? given.c_str() : (fs::absolute(given).parent_path() / "").c_str(), W_OK) == 0;
            if (!writable) refuse(name, given, "a file that can be written");
            value = given;
          }};
}

Option argument(const std::string& name, std::string& value, const std::string& help) {
  return Option{name, "", help, kOne, [&value](const std::string& given) { value = given; }}.required();
}

Option choice(const std::string& name, const std::vector<std::string>& choices, std::string& value,
              const std::string& help) {
  return {name, join(choices, "|"), help, kOne, [=, &value](const std::string& given) {
            if (std::ranges::find(choices, given) == choices.end()) refuse(name, given, "one of " + join(choices));
            value = given;
          }};
}

Option count(const std::string& name, int& value, int min, int max, const std::string& help) {
  return {name, "N", help, kOne, [=, &value](const std::string& given) { value = parse_count(name, given, min, max); }};
}

Option real(const std::string& name, double& value, const std::string& help) {
  return {name, "X", help, kOne, [=, &value](const std::string& given) {
            const std::optional<double> number = parse_number(given);
            if (!number) refuse(name, given, "a number");
            value = *number;
          }};
}

Option seed(uint64_t& value, const std::string& help) {
  return {"--seed", "N", help, kOne, [&value](const std::string& given) {
            const char* end = given.data() + given.size();
            const auto [stop, error] = std::from_chars(given.data(), end, value);
            if (error != std::errc() || stop != end) refuse("--seed", given, "a whole number from 0 to 2^64 - 1");
          }};
}

Option threads(int& value) {
  constexpr int kMaxThreads = 1024;
  return count("--threads", value, 1, kMaxThreads,
               "Threads to compute with; they never change a result (default: all cores)");
}

}  // namespace hardwire
