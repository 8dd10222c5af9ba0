// The host's side of the queueing model: it sends the users' requests, and gives them slots and KV pages by the
// runtime's own policy. Times are in the card's cycles.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <queue>
#include <tuple>
#include <vector>

#include "models/image/design.h"
#include "models/timing/paging.h"
#include "models/timing/performance.h"

namespace hardwire {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

// A wave's results are entered as soon as the wave is formed, with the times at which they take effect.
struct QueuedRequest {
  int64_t id = 0;
  int repeats = 0;  // The requests that its user will send after it.
  int made = 0;     // Tokens of the reply.

  // Since it was last admitted:
  int prompt = 0, position = 0;  // Its prompt, with any reply so far, and the next position to run.
  int pages = 0;
  int newest = 0;            // The tokens of its latest step.
  bool is_resuming = false;  // It was pre-empted, and the host has seen no token since.
  bool is_preempted = false;
  bool is_arriving = true;  // It has yet to start its prompt or its reply.
  double ready = 0;         // When the card can next take its tokens.
  double back = 0;          // When its latest wave is back.
  double delivered = 0;     // When its newest token leaves the card.

  // With speculation:
  double proposed = 0;   // When its newest token has its proposals, or kNever while the draft model is at work.
  int draft_tokens = 0;  // That the draft model can run from `draft_ready` on,
  int draft_waves = 0;   // and its waves of one token after those.
  double draft_ready = 0;

  bool in_prompt() const { return position < prompt; }
  double next_turn() const { return position + 1 < prompt ? ready : std::max(ready, proposed); }
};

class HostQueue {
 public:
  // Called with a request that has come to the card, has left it, or has got a page that it waited for.
  using Changed = std::function<void(const QueuedRequest&)>;

  HostQueue(const Design& design, const Workload& workload, Changed changed);

  void start();

  // The request's newest token leaves the card at `request.delivered`. Returns when the host sees it.
  double deliver(int slot);
  // Gives a request that has leapt ahead the pages that it would have by now. They must be free.
  void catch_up(QueuedRequest& request);

  double next_event() const { return events_.empty() ? kNever : std::get<0>(events_.top()); }
  // Returns whether a user sent a new request.
  bool run_next_event();

  bool has_work(const QueuedRequest& request) const {
    return !request.is_preempted && request.made < workload_.output_tokens &&
           request.position < request.pages * design_.kv.page_tokens;
  }
  // Pages that are free, and that the running requests would get for the asking.
  int spare_pages() const;

  std::vector<std::optional<QueuedRequest>> slots;  // Up to the highest that was ever used.
  int running = 0;                                  // Requests on the card.
  double preemptions = 0, recomputed_tokens = 0;

 private:
  enum Event : uint8_t { kArrives, kEnds, kTokenIsSeen, kSlotIsFree };

  int seen_tokens(const QueuedRequest& request, double now) const;
  PageClaim claim_of(const QueuedRequest& request, double now) const;
  void see_token(QueuedRequest& request, double now);
  bool free_slot(int slot, double now);
  void decide(double now);
  void admit(int64_t id, int pages, double now);
  void preempt(int slot, double now);
  void add_pages(QueuedRequest& request, int pages, double now);
  double send_descriptor(double now, double ns);

  const Design& design_;
  const Workload workload_;
  const Changed changed_;
  const double cycles_per_ns_, delivery_, doorbell_, wake_;
  PagingPolicy paging_;
  std::map<int64_t, QueuedRequest> waiting_;
  std::vector<int> free_slots_;
  int free_pages_;
  bool is_settled_ = false, is_asleep_ = true;
  int64_t sent_ = 0;
  double reader_free_ = 0;                              // The card reads one descriptor at a time.
  using Due = std::tuple<double, Event, int, int64_t>;  // With the slot, and the request that it then held.
  std::priority_queue<Due, std::vector<Due>, std::greater<>> events_;
};

}  // namespace hardwire
