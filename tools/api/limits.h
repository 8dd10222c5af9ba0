// The values that an option accepts. Each limit is declared once, beside the options struct that it applies to: the
// command function checks a value against it, and a front end that starts from text parses with it.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hardwire::api {

inline constexpr int kNoLimit = std::numeric_limits<int>::max();

// In all three, `option` is the name in messages, and a bad value is an InputError that states the limit.
// check() accepts an option that was not given.

struct CountRange {
  std::string_view option;
  int min = 0, max = kNoLimit;
  std::string_view alternative;  // A word that the option accepts in place of a number, such as "auto".

  void check(std::optional<int> value) const;
  int parse(const std::string& text) const;
};

struct RealRange {
  std::string_view option;
  double min = 0, max = 0;

  void check(std::optional<double> value) const;
  double parse(const std::string& text) const;
};

struct Choice {
  std::string_view option;
  std::span<const char* const> values;

  std::vector<std::string> names() const { return {values.begin(), values.end()}; }
  void check(const std::optional<std::string>& value) const;
  int index_of(const std::string& value) const;
};

// Throws "OPTION is TEXT, and must be ALLOWED". If the text has a comma, the hint is to leave commas out.
[[noreturn]] void refuse_number(std::string_view option, const std::string& text, const std::string& allowed);

inline constexpr CountRange kThreads{"--threads", 1, 1024};

}  // namespace hardwire::api
