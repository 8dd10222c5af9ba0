#include "models/workload/arrivals.h"

#include <fmt/core.h>

#include <cmath>

#include "models/support/error.h"
#include "models/support/random.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

LoadTime within_span(double seconds, const char* hint) {
  if (seconds > to_seconds(kMaxLoadSpan)) {
    throw InputError(fmt::format("the requests arrive over more than {} days", with_commas(kMaxLoadSpan.count())),
                     hint);
  }
  return from_seconds(seconds);
}

}  // namespace

void draw_times(std::span<Arrival> arrivals, double per_s, uint64_t seed) {
  Random random(seed);
  double seconds = 0;
  for (Arrival& arrival : arrivals) {
    arrival.time = within_span(seconds, "a higher --rate, or fewer requests");
    seconds -= std::log(1 - random.uniform()) / per_s;
  }
}

std::vector<Arrival> poisson_arrivals(int count, double per_s, int input_tokens, int output_tokens, uint64_t seed) {
  std::vector<Arrival> arrivals(count, {.input_tokens = input_tokens, .output_tokens = output_tokens});
  draw_times(arrivals, per_s, seed);
  return arrivals;
}

void scale_times(std::span<Arrival> arrivals, double factor) {
  for (Arrival& arrival : arrivals) {
    arrival.time = within_span(to_seconds(arrival.time) * factor, "a smaller --time-scale");
  }
}

}  // namespace hardwire
