#include "tools/api/limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/support/error.h"
#include "models/support/separators.h"
#include "models/support/text.h"

namespace hardwire::api {
namespace {

std::string must_be(std::string_view option, const std::string& text, const std::string& allowed) {
  return fmt::format("{} is {}, and must be {}", option, text.empty() ? "empty" : text, allowed);
}

// `text` is the value as the user wrote it. An empty `value` means that the text is not a number.
void require_within(const CountRange& range, std::optional<double> value, const std::string& text) {
  if (value && *value == std::floor(*value) && *value >= range.min && *value <= range.max) return;
  refuse_number(range.option, text,
                fmt::format("a whole number from {} to {}{}{}", with_commas(range.min), with_commas(range.max),
                            range.alternative.empty() ? "" : ", or ", range.alternative));
}

void require_within(const RealRange& range, std::optional<double> value, const std::string& text) {
  if (value && *value >= range.min && *value <= range.max) return;
  refuse_number(range.option, text, fmt::format("a number from {:g} to {:g}", range.min, range.max));
}

}  // namespace

// The message prints its limits with commas, so a user may expect to type them too.
void refuse_number(std::string_view option, const std::string& text, const std::string& allowed) {
  throw InputError(must_be(option, text, allowed),
                   text.find(',') == std::string::npos ? "" : "one number, without commas");
}

void CountRange::check(std::optional<int> value) const {
  if (value) require_within(*this, *value, std::to_string(*value));
}

int CountRange::parse(const std::string& text) const {
  refuse_ambiguous_point(std::string(option), text, {.has_thousandths = false});
  const std::optional<double> value = parse_number(text);
  require_within(*this, value, text);
  return static_cast<int>(*value);
}

void RealRange::check(std::optional<double> value) const {
  if (value) require_within(*this, value, fmt::format("{}", *value));
}

double RealRange::parse(const std::string& text) const {
  refuse_ambiguous_point(std::string(option), text, {.max = max});
  const std::optional<double> value = parse_number(text);
  require_within(*this, value, text);
  return *value;
}

void Choice::check(const std::optional<std::string>& value) const {
  if (value) index_of(*value);
}

int Choice::index_of(const std::string& value) const {
  const auto found = std::ranges::find(values, value);
  if (found == values.end()) throw InputError(must_be(option, value, "one of " + join(names())));
  return static_cast<int>(found - values.begin());
}

}  // namespace hardwire::api
