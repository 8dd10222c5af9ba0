// Points and commas in numbers. Some countries group thousands with the one, and some with the other.
#pragma once

#include <limits>
#include <string>
#include <string_view>

namespace hardwire {

// Whether `before` and `after` could be the digits on the two sides of a separator of thousands, as 262 and 144 could.
bool may_group_thousands(std::string_view before, std::string_view after);

struct Quantity {
  double max = std::numeric_limits<double>::infinity();
  bool has_thousandths = true;  // A count or a price has none.
};

// Refuses a number such as 10.000, whose point may group thousands, unless ten thousand is too much for the quantity.
// 3.125 is a decimal if the quantity has thousandths, because its last digit is needed. `what` opens the message.
void refuse_ambiguous_point(const std::string& what, std::string_view text, Quantity quantity = {});

}  // namespace hardwire
