// How the checks of a design state their rules. A broken one is an InputError.
#pragma once

#include <cstdint>
#include <string_view>

namespace hardwire {

inline constexpr int kMaxVectorWidth = 1 << 24;
inline constexpr int kMaxNameBytes = 200;

// Says "{owner} {rule}".
void require(bool holds, std::string_view owner, std::string_view rule);

// Says "{owner}: {what} is {value}, and must be from {low} to {high}".
void require_within(std::string_view owner, std::string_view what, int64_t value, int64_t low, int64_t high);
void require_real_within(std::string_view owner, std::string_view what, double value, double low, double high);

}  // namespace hardwire
