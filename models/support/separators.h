// Detects numbers whose meaning depends on the locale: 10.000 is ten in English and ten thousand in German.
#pragma once

#include <limits>
#include <string>
#include <string_view>

namespace hardwire {

// Whether `before` and `after` could be the digits on the two sides of a separator of thousands, as 262 and 144 could.
bool may_group_thousands(std::string_view before, std::string_view after);

struct Quantity {
  double max = std::numeric_limits<double>::infinity();
  bool has_thousandths = true;  // False for a count or a price, which never has three decimals.
};

// Throws an InputError, starting with `what`, for a number such as 10.000 whose point may group thousands. The number
// passes if ten thousand exceeds the quantity's maximum. 3.125 passes if the quantity has thousandths, because a
// decimal needs all three digits there.
void refuse_ambiguous_point(const std::string& what, std::string_view text, Quantity quantity = {});

}  // namespace hardwire
