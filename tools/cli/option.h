// The single declaration of a command-line option, from which parsing, help and completion are derived.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "models/support/text.h"
#include "tools/api/limits.h"

namespace hardwire {

using Words = std::vector<std::string>;

struct Option {
  enum class Takes { kNothing, kOne, kMany };

  std::string name;  // "--seed", "-o,--output", or "MODEL" for a positional argument.
  std::string value_name;
  std::string help;
  Takes takes = Takes::kOne;
  std::function<void(const std::string&)> read;
  bool is_required = false;
  Words suggestions;  // For completion. An assignment is "KEY=", and "KEY=VALUE" for each value that has a name.

  Option required() && {
    is_required = true;
    return std::move(*this);
  }
  Option suggesting(Words values) && {
    suggestions = std::move(values);
    return std::move(*this);
  }

  bool is_argument() const { return !name.starts_with('-'); }
};

// The option that `word` names, or null.
const Option* find_option(const std::vector<Option>& options, const std::string& word);
// The names that begin with two dashes, including --help.
Words long_names(const std::vector<Option>& options);

// Splits at commas and trims spaces. An empty item is kept, so that the caller can refuse it.
Words split_list(const std::string& list);
std::vector<int> parse_counts(const api::CountRange& range, const std::string& list);
uint64_t parse_seed(const std::string& text);

// Each of these options stores what it reads in `value`, which is unchanged if the option is not given. A bad value is
// an InputError that states the limits. Where `value` is a template parameter, it may be plain or a std::optional.
Option flag(const std::string& name, bool& value, const std::string& help);
Option argument(const std::string& name, std::string& value, const std::string& help);
Option comma_list(const std::string& name, const std::string& value_name, Words& value, const std::string& help);
Option assignments(const std::string& name, Words& value, const std::string& help);  // KEY=VALUE, repeatable.
Option count(const api::CountRange& range, std::optional<int>& value, const std::string& help);
Option real(const api::RealRange& range, std::optional<double>& value, const std::string& help);
Option real(const std::string& name, double& value, const std::string& help);

template <typename Text>
Option choice(const api::Choice& values, Text& value, const std::string& help) {
  const auto read = [&values, &value](const std::string& given) {
    values.check(given);
    value = given;
  };
  return Option{std::string(values.option), join(values.names(), "|"), help, Option::Takes::kOne, read}.suggesting(
      values.names());
}

template <typename Text>
Option text(const std::string& name, const std::string& value_name, Text& value, const std::string& help) {
  return {name, value_name, help, Option::Takes::kOne, [&value](const std::string& given) { value = given; }};
}

template <typename Seed>
Option seed(Seed& value, const std::string& help) {
  return {"--seed", "N", help, Option::Takes::kOne, [&value](const std::string& given) { value = parse_seed(given); }};
}

}  // namespace hardwire
