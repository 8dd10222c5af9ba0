// Who gets the KV pages: the policy that the engine applies, and that the estimate replays. docs/host.md gives its
// rules.
//
// A request takes pages as its tokens are made. When they run out, a request of lower priority is pre-empted: it gives
// up its pages, and later runs again with its reply so far added to its prompt. That work is wasted, so admission
// leaves room for replies to reach the typical length.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "models/image/design.h"

namespace hardwire {

// One request's claim on the cache.
struct PageClaim {
  enum Decision { kWait, kGrant, kPreempt };

  int64_t request = 0;  // Rises with the time of arrival.
  int held = 0;         // Pages. A queued request has none.
  int wanted = 0;       // With those that it holds.
  int seen_tokens = 0;  // Its prompt, and its reply so far.
  int reply_tokens = 0;
  int limit = std::numeric_limits<int>::max();  // On the tokens to come, if its client set one.
  bool is_resuming = false;                     // It was pre-empted, and has made no token since.
  int slot = 0;                                 // For the caller.
  Decision decision = kWait;
};

// What is not held by the claims.
struct FreeResources {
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

  // Learns the typical length from each reply that ends.
  void note_reply(int tokens);

  // Sorts the claims by priority, and gives each its decision. A claim whose pages are still on their way back waits.
  void decide(std::vector<PageClaim>& claims, FreeResources available) const;

 private:
  enum Priority { kOldest, kSmallAndRunning, kSmallAndQueued, kRunning, kQueued };

  int pages_expected(const PageClaim& claim) const;
  Priority priority_of(const PageClaim& claim, int fair_share) const;

  const Design& design_;
  int lookahead_tokens_;
  int replies_ = 0;
  double typical_reply_ = 0;
};

}  // namespace hardwire
