// The requests of a load: an arrival time and token counts for each, with no text.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "models/support/spool.h"

namespace hardwire {

// Time since a load began. The card counts picoseconds, but 64 bits of those would span only 106 days.
using LoadTime = std::chrono::nanoseconds;

// A trace may have more, if it says nothing of their text.
inline constexpr int kMaxArrivals = 10'000'000, kDefaultArrivals = 1000;
inline constexpr std::chrono::days kMaxLoadSpan(3650);

inline double to_seconds(LoadTime time) { return std::chrono::duration<double>(time).count(); }
inline LoadTime from_seconds(double seconds) {
  return std::chrono::round<LoadTime>(std::chrono::duration<double>(seconds));
}

// What is known of a prompt's text, by which it may repeat an earlier one.
struct PromptOrigin {
  // Equal numbers stand for equal text, in blocks of `block_tokens` from the prompt's start.
  std::vector<uint32_t> blocks;
  int block_tokens = 0;

  // Without blocks: a session's prompt starts with the session's earlier prompts and replies.
  int session = 0;

  // In a closed loop, every turn after the first arrives `pause` after the turn before has ended.
  int turn = 0;
  LoadTime pause{};

  int repeated_tokens = 0;  // That a cache could hold for the prompt, if it kept everything.

  bool operator==(const PromptOrigin&) const = default;
};

struct Arrival {
  LoadTime time{};
  int input_tokens = 0, output_tokens = 0;
  int line = 0;                          // In the file that it came from, if any.
  const PromptOrigin* origin = nullptr;  // Null if nothing is known of the text.

  int64_t tokens() const { return int64_t{input_tokens} + output_tokens; }
  bool is_empty() const { return input_tokens == 0 || output_tokens == 0; }
  int turn() const { return origin ? origin->turn : 0; }
  int repeated_tokens() const { return origin ? origin->repeated_tokens : 0; }
  bool operator==(const Arrival& other) const;
};

using PromptOriginStore = std::shared_ptr<const std::deque<PromptOrigin>>;

// Sorted by time, from time zero.
struct Arrivals : Spool<Arrival> {
  using Spool::Spool;

  PromptOriginStore origins;  // Keeps alive what the arrivals point to.
};

// Replaces the times by those of a Poisson process of `per_s` requests a second.
void draw_times(Arrivals& arrivals, double per_s, uint64_t seed);

// `count` identical requests, with times from draw_times.
Arrivals poisson_arrivals(int count, double per_s, int input_tokens, int output_tokens, uint64_t seed);

// Multiplies the times: 0.5 doubles the load, and 0 sends everything at once.
void scale_times(Arrivals& arrivals, double factor);

inline constexpr int kMaxTurns = 1000;

// An agent's work: its history grows by each turn's input and output, and it runs a tool between turns.
struct Sessions {
  int turns = 1;
  int context_tokens = 0;  // The history before the first turn.
  double tool_ms = 0;

  int64_t prompt_tokens(int turn, int64_t input_tokens, int64_t output_tokens) const {
    return context_tokens + turn * (input_tokens + output_tokens) + input_tokens;
  }
};

// Makes each request the first turn of a session, and adds the later turns, whose times only a run can settle.
Arrivals as_sessions(const Arrivals& openers, const Sessions& sessions);

}  // namespace hardwire
