// Numbers and names as people write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hardwire {

// 8030261248 gives "8,030,261,248".
std::string with_commas(int64_t value);

// A finite decimal number: 1000, 1e3, 1_000 and 01000 are all a thousand.
std::optional<double> parse_number(std::string_view text);

// The known name that is fewest edits from `name`, or empty if all are far from it.
std::string nearest_name(std::string_view name, const std::vector<std::string>& known);

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

}  // namespace hardwire
