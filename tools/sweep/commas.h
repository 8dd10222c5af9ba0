// The commas of a text that could be those of thousands, as in 262,144. A YAML parser does not keep the spacing.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace hardwire::sweep {

// Whether it could follow such a comma: three digits, and perhaps a fraction.
bool is_thousands_group(std::string_view text);

class Commas {
 public:
  explicit Commas(std::string_view text);

  // Whether the text has these two with only a comma between them, and they could be the parts of one number.
  bool may_group(const std::string& before, const std::string& after) const;

 private:
  std::set<std::string> numbers_;  // The digits around each: "262,144".
};

}  // namespace hardwire::sweep
