// The work of equal requests that outgrow the KV cache, from a replay of the paging policy in tokens, with no clock.
#pragma once

#include "models/image/design.h"
#include "models/timing/performance.h"

namespace hardwire {

// Counts of what the card has done since time zero.
struct WorkDone {
  double prompts = 0;     // Run for the first time.
  double recomputed = 0;  // Tokens of the prompts of pre-empted requests.
  double decoded = 0;     // Tokens that were not the first after a prompt.

  WorkDone& add(const WorkDone& more, double times);
};

struct PagingReplay {
  WorkDone total;
  WorkDone before_first_token, during_reply;  // Sums over the users.
  double preemptions = 0;
  double rounds = 0;  // Of decoding, in each of which every running request makes a token.
};

// Running requests decode in lockstep, and stand still during a prompt. Many users are extrapolated.
PagingReplay replay_paging(const Design& design, const Workload& workload);

}  // namespace hardwire
