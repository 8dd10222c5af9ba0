#include "models/isa/rules.h"

#include <fmt/core.h>

#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/text.h"

namespace hardwire {

void require(bool holds, std::string_view owner, std::string_view rule) {
  if (!holds) throw InputError(fmt::format("{} {}", excerpt(owner, kMaxNameBytes), rule));
}

void require_within(std::string_view owner, std::string_view what, int64_t value, int64_t low, int64_t high) {
  if (value >= low && value <= high) return;
  const std::string range = low == high ? with_commas(low) : "from " + with_commas(low) + " to " + with_commas(high);
  throw InputError(fmt::format("{}: {} is {}, and must be {}", owner, what, with_commas(value), range));
}

void require_real_within(std::string_view owner, std::string_view what, double value, double low, double high) {
  if (value >= low && value <= high) return;
  throw InputError(fmt::format("{}: {} is {:g}, and must be from {:g} to {:g}", owner, what, value, low, high));
}

}  // namespace hardwire
