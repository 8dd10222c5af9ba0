#include "models/workload/arrivals.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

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

bool Arrival::operator==(const Arrival& other) const {
  return time == other.time && input_tokens == other.input_tokens && output_tokens == other.output_tokens &&
         line == other.line && (origin && other.origin ? *origin == *other.origin : origin == other.origin);
}

void draw_times(Arrivals& arrivals, double per_s, uint64_t seed) {
  Random random(seed);
  double seconds = 0;
  arrivals.change_each([&](Arrival& arrival) {
    arrival.time = within_span(seconds, "a higher --rate, or fewer requests");
    seconds -= std::log(1 - random.uniform()) / per_s;
  });
}

Arrivals poisson_arrivals(int count, double per_s, int input_tokens, int output_tokens, uint64_t seed) {
  Arrivals arrivals(count, {.input_tokens = input_tokens, .output_tokens = output_tokens});
  draw_times(arrivals, per_s, seed);
  return arrivals;
}

void scale_times(Arrivals& arrivals, double factor) {
  arrivals.change_each([&](Arrival& arrival) {
    arrival.time = within_span(to_seconds(arrival.time) * factor, "a smaller --time-scale");
  });
}

Arrivals as_sessions(const Arrivals& openers, const Sessions& sessions) {
  if (const int64_t count = std::ssize(openers) * sessions.turns; count > kMaxArrivals) {
    throw InputError(fmt::format("the sessions have {} turns in all, and the limit is {}", with_commas(count),
                                 with_commas(kMaxArrivals)),
                     "fewer --turns, or fewer sessions");
  }
  const auto origins = std::make_shared<std::deque<PromptOrigin>>();
  Arrivals arrivals;
  arrivals.origins = origins;
  for (int turn = 0; turn < sessions.turns; ++turn) {
    for (int session = 0; Arrival arrival : openers) {
      const int64_t prompt = sessions.prompt_tokens(turn, arrival.input_tokens, arrival.output_tokens);
      if (prompt > std::numeric_limits<int>::max())
        throw InputError(fmt::format("a session's history would reach {} tokens", with_commas(prompt)),
                         "fewer --turns");
      const int history = static_cast<int>(prompt) - arrival.input_tokens;
      arrival.input_tokens = static_cast<int>(prompt);
      arrival.origin = &origins->emplace_back(PromptOrigin{.session = ++session,
                                                           .turn = turn,
                                                           .pause = from_seconds(sessions.tool_ms / 1e3),
                                                           .repeated_tokens = turn > 0 ? history : 0});
      arrivals.push_back(arrival);
    }
  }
  return arrivals;
}

}  // namespace hardwire
