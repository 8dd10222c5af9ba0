// Infers the unit of a trace's arrival times from the names of its columns.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace hardwire {

enum class TimeUnit { kSeconds, kMilliseconds, kMicroseconds };
inline constexpr const char* kTimeUnitNames[] = {"s", "ms", "us"};

inline const char* name_of(TimeUnit unit) { return kTimeUnitNames[static_cast<int>(unit)]; }

// A column's name in lower case, without spaces and punctuation: "Request tokens" gives "requesttokens".
std::string fold_name(std::string_view name);

// The unit that the name of an arrival-time column states, as in "arrival_s", "Timestamp (ms)" or "timestampUs".
std::optional<TimeUnit> unit_in_name(std::string_view name);

// The unit of the published trace format that has these columns, if there is one.
std::optional<TimeUnit> unit_of_format(std::span<const std::string_view> names);

}  // namespace hardwire
