// The admission and pre-emption policy for KV pages. The engine applies it, and the estimate replays it. docs/host.md
// gives its rules.
//
// A request takes pages as its tokens are made. When the pages run out, a request of lower priority is pre-empted: it
// gives up its pages, and later runs again with its reply so far added to its prompt. That work is wasted, so admission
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
  int held = 0;         // Pages that the request holds. A queued request has none.
  int wanted = 0;       // Pages that the request needs now, including those held.
  int seen_tokens = 0;  // The prompt and the reply so far.
  int reply_tokens = 0;
  int limit = std::numeric_limits<int>::max();  // The most tokens still to come, if the client set a limit.
  bool is_resuming = false;                     // Pre-empted, with no token made since.
  int slot = 0;                                 // The policy only carries this for the caller.
  int shared = 0;  // Of a queued request's wanted pages, those that running requests already hold.
  Decision decision = kWait;
};

// Slots and pages that no claim holds.
struct FreeResources {
  int slots = 0, pages = 0;
  int returning_pages = 0;  // Pages of requests that the card has been told to cancel.
  int shared_pages = 0;     // How many of the requests' held pages are counted more than once.
};

// A lower bound on the time of one token.
double fastest_token_ns(const Design& design);

class PagingPolicy {
 public:
  // The design must outlive the policy.
  explicit PagingPolicy(const Design& design);

  // The tokens that the card can make while a new page is on its way to it.
  int lookahead_tokens() const { return lookahead_tokens_; }

  // Pages for the tokens that the host has seen, prompt included, plus the lookahead.
  int pages_wanted(int64_t seen_tokens, int64_t tokens_to_come) const;

  // Only this many queued requests, the oldest, compete for pages.
  int queue_window() const { return design_.arch.host.slots; }

  // Learns the typical length from each reply that ends.
  void note_reply(int tokens);
  int typical_reply_tokens() const;  // That admission leaves room for.

  // Sorts the claims by priority, and sets each decision. A claim waits if it needs pages that are still returning.
  // Returns whether the claims are settled: until a request comes, goes or resumes, deciding again would only grant
  // free pages to the running requests that ask.
  bool decide(std::vector<PageClaim>& claims, FreeResources available) const;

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
