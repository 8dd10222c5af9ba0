// Who gets the KV pages: the policy that the engine applies, and that the estimate replays.
//
// A request takes pages as its tokens are made. When they run out, a request of lower priority is pre-empted: it gives
// up its pages, and later runs again with its reply so far added to its prompt. The priorities are:
//   1. The oldest request, so that none starves.
//   2. Requests that want no more than their fair share of the cache, so that long replies cannot lock out short ones.
//   3. The rest.
// Within 2 and 3, running requests come before queued ones, and then older before younger.
#pragma once

#include <cstdint>
#include <vector>

#include "models/chip/design.h"

namespace hardwire {

// One request's claim on the cache.
struct PageClaim {
  enum Verdict { kWait, kGrant, kPreempt };

  int64_t request = 0;  // Rises with the time of arrival.
  int held = 0;         // Pages. A queued request has none.
  int wanted = 0;       // With those that it holds.
  int slot = 0;         // For the caller.
  Verdict verdict = kWait;
};

// What is not held by the claims.
struct Vacancies {
  int slots = 0, pages = 0;
  int returning_pages = 0;  // Of requests that the card has been told to end.
};

class PagingPolicy {
 public:
  // The design must outlive it.
  explicit PagingPolicy(const Design& design);

  // The tokens that the card can make while a new page is on its way to it.
  int lookahead_tokens() const { return lookahead_tokens_; }

  // For the tokens that the host has seen, prompt included, and the lookahead.
  int pages_wanted(int64_t seen_tokens, int64_t tokens_to_come) const;

  // Only so many of the oldest queued requests have a claim.
  int queue_window() const { return design_.arch.host.slots; }

  // Sorts the claims by priority, and gives each its verdict. A claim whose pages are still on their way back waits.
  void decide(std::vector<PageClaim>& claims, Vacancies vacant) const;

 private:
  const Design& design_;
  int lookahead_tokens_;
};

}  // namespace hardwire
