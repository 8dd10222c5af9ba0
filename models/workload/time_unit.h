// The unit of a trace's times, where its names settle one.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace hardwire {

enum class TimeUnit { kSeconds, kMilliseconds, kMicroseconds };
inline constexpr const char* kTimeUnitNames[] = {"s", "ms", "us"};

inline const char* name_of(TimeUnit unit) { return kTimeUnitNames[static_cast<int>(unit)]; }

// A column's name without its case, spaces and punctuation.
std::string fold_name(std::string_view name);

// Of a column of arrival times such as "arrival_s", "Timestamp (ms)" or "timestampUs".
std::optional<TimeUnit> unit_in_name(std::string_view name);

// Of the published trace that has these columns.
std::optional<TimeUnit> unit_of_format(std::span<const std::string_view> names);

}  // namespace hardwire
