// The requests of a load: an arrival time and token counts for each, with no text.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

namespace hardwire {

// Time since a load began. The card counts picoseconds, but 64 bits of those would span only 106 days.
using LoadTime = std::chrono::nanoseconds;

inline constexpr int kMaxArrivals = 10'000'000;
inline constexpr std::chrono::days kMaxLoadSpan(3650);

inline double to_seconds(LoadTime time) { return std::chrono::duration<double>(time).count(); }
inline LoadTime from_seconds(double seconds) {
  return std::chrono::round<LoadTime>(std::chrono::duration<double>(seconds));
}

// A list of arrivals is sorted by time, and starts at time zero.
struct Arrival {
  LoadTime time{};
  int input_tokens = 0, output_tokens = 0;
  int line = 0;  // In the file that it came from, if any.

  int64_t tokens() const { return int64_t{input_tokens} + output_tokens; }
  bool is_empty() const { return input_tokens == 0 || output_tokens == 0; }
  bool operator==(const Arrival&) const = default;
};

// Replaces the times by those of a Poisson process of `per_s` requests a second.
void draw_times(std::span<Arrival> arrivals, double per_s, uint64_t seed);

// `count` identical requests, with times from draw_times.
std::vector<Arrival> poisson_arrivals(int count, double per_s, int input_tokens, int output_tokens, uint64_t seed);

// Multiplies the times: 0.5 doubles the load, and 0 sends everything at once.
void scale_times(std::span<Arrival> arrivals, double factor);

}  // namespace hardwire
