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

std::vector<Arrival> as_sessions(std::span<const Arrival> openers, const Sessions& sessions) {
  if (const int64_t count = std::ssize(openers) * sessions.turns; count > kMaxArrivals) {
    throw InputError(fmt::format("the sessions have {} turns in all, and the limit is {}", with_commas(count),
                                 with_commas(kMaxArrivals)),
                     "fewer --turns, or fewer sessions");
  }
  std::vector<Arrival> arrivals;
  arrivals.reserve(openers.size() * sessions.turns);
  for (int turn = 0; turn < sessions.turns; ++turn) {
    for (int session = 0; Arrival arrival : openers) {
      const int64_t prompt = sessions.prompt_tokens(turn, arrival.input_tokens, arrival.output_tokens);
      if (prompt > std::numeric_limits<int>::max())
        throw InputError(fmt::format("a session's history would reach {} tokens", with_commas(prompt)),
                         "fewer --turns");
      const int history = static_cast<int>(prompt) - arrival.input_tokens;
      arrival.input_tokens = static_cast<int>(prompt);
      arrival.origin = std::make_shared<const PromptOrigin>(PromptOrigin{.session = ++session,
                                                                         .turn = turn,
                                                                         .pause = from_seconds(sessions.tool_ms / 1e3),
                                                                         .repeated_tokens = turn > 0 ? history : 0});
      arrivals.push_back(std::move(arrival));
    }
  }
  return arrivals;
}

}  // namespace hardwire
