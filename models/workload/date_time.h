// Dates with a time of day.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace hardwire {

// Parses a text such as "2023-11-16 18:15:46.6805900" into the time since 1970. A T may replace the space, slashes the
// dashes, and a comma the point. Z or an offset may follow; the default is UTC. Years run from 1970 to 2200.
std::optional<std::chrono::nanoseconds> parse_date_time(std::string_view text);

}  // namespace hardwire
