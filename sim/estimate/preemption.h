// The work of equal requests that outgrow the KV cache, from a replay of the paging policy in tokens, with no clock.
#pragma once

#include "models/image/design.h"
#include "models/timing/performance.h"

namespace hardwire {

// Counts of what the card has done since time zero.
struct WorkDone {
  double prompts = 0;     // Prompts run for the first time.
  double recomputed = 0;  // Tokens of the prompts of pre-empted requests.
  double decoded = 0;     // Tokens that were not the first after a prompt.

  WorkDone& add(const WorkDone& more, double times);
};

struct PagingReplay {
  WorkDone total;
  WorkDone before_first_token, during_reply;  // Sums over the users.
  double preemptions = 0;
  double rounds = 0;  // Decode steps. In each step every running request makes a token.
};

// Running requests decode in lockstep, and stand still during a prompt. Beyond a few users for each slot, the counts
// are extrapolated.
PagingReplay replay_paging(const Design& design, const Workload& workload);

}  // namespace hardwire
