#include "tools/sweep/commas.h"

namespace hardwire::sweep {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kGroupDigits = 3;

}  // namespace

bool is_thousands_group(std::string_view text) {
  const std::string_view whole = text.substr(0, text.find('.'));
  return whole.size() == kGroupDigits && whole.find_first_not_of(kDigits) == std::string_view::npos;
}

Commas::Commas(std::string_view text) {
  for (size_t comma = text.find(','); comma != std::string_view::npos; comma = text.find(',', comma + 1)) {
    const size_t start = text.substr(0, comma).find_last_not_of(kDigits) + 1;
    const std::string_view before = text.substr(start, comma - start), after = text.substr(comma + 1, kGroupDigits);
    if (before.empty() || before.size() > kGroupDigits || before.starts_with('0') || !is_thousands_group(after))
      continue;
    numbers_.emplace(text.substr(start, before.size() + 1 + after.size()));
  }
}

bool Commas::may_group(const std::string& before, const std::string& after) const {
  return is_thousands_group(after) && numbers_.contains(before + "," + after.substr(0, kGroupDigits));
}

}  // namespace hardwire::sweep
