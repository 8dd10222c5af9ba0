#include "models/support/separators.h"

#include <fmt/core.h>

#include "models/support/error.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

constexpr size_t kGroupDigits = 3;

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

bool may_group_thousands(std::string_view before, std::string_view after) {
  if (before.starts_with('+') || before.starts_with('-')) before.remove_prefix(1);
  return is_digits(before) && before.size() <= kGroupDigits && !before.starts_with('0') && is_digits(after) &&
         after.size() == kGroupDigits;
}

void refuse_ambiguous_point(const std::string& what, std::string_view text, Quantity quantity) {
  const size_t point = text.find('.');
  if (point == std::string_view::npos) return;
  const std::string_view before = text.substr(0, point), after = text.substr(point + 1);
  if (!may_group_thousands(before, after) || (quantity.has_thousandths && !after.ends_with('0'))) return;
  const std::string grouped = fmt::format("{}{}", before, after);
  if (parse_number(grouped) > quantity.max) return;
  const std::string decimal = fmt::format("{}", parse_number(text).value());
  throw InputError(fmt::format("{} is {}, which is ambiguous: it may mean {} or {}", what, text, grouped, decimal),
                   fmt::format("{}, or {}{}", grouped, decimal, decimal == text ? "0" : ""));
}

}  // namespace hardwire
