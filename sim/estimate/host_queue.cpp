#include "sim/estimate/host_queue.h"

#include <ranges>
#include <utility>

#include "models/physical/gating.h"
#include "sim/pcie/host_latency.h"

namespace hardwire {

HostQueue::HostQueue(const Design& design, const Workload& workload, Changed changed)
    : design_(design),
      workload_(workload),
      changed_(std::move(changed)),
      cycles_per_ns_(design.arch.clock_mhz / 1e3),
      delivery_(delivery_ns(design.arch) * cycles_per_ns_),
      doorbell_(doorbell_ns(design.arch) * cycles_per_ns_),
      wake_(card_wake_ns(design.arch) * cycles_per_ns_),
      paging_(design),
      free_pages_(design.kv.pages) {}

void HostQueue::start() {
  for (; sent_ < workload_.users; ++sent_) waiting_[sent_] = {.id = sent_, .repeats = workload_.requests_per_user - 1};
  decide(0);
}

double HostQueue::deliver(int slot) {
  const QueuedRequest& request = *slots[slot];
  const double seen = request.delivered + delivery_;
  const int wanted_tokens =
      workload_.input_tokens + std::min(request.made + paging_.lookahead_tokens(), workload_.output_tokens);
  if (request.made == workload_.output_tokens) {
    events_.emplace(request.back, kEnds, slot, request.id);
    events_.emplace(seen, kSlotIsFree, slot, request.id);
  } else if (request.is_resuming || wanted_tokens > request.pages * design_.kv.page_tokens) {
    events_.emplace(seen, kTokenIsSeen, slot, request.id);
  }
  return seen;
}

// Each request may be about to ask for a page.
int HostQueue::spare_pages() const { return is_settled_ ? std::max(free_pages_ - running, 0) : 0; }

void HostQueue::catch_up(QueuedRequest& request) {
  const int needed = std::max(claim_of(request, kNever).wanted - request.pages, 0);
  request.pages += needed;
  free_pages_ -= needed;
}

bool HostQueue::run_next_event() {
  const auto [now, event, slot, id] = events_.top();
  events_.pop();
  if (!slots[slot] || slots[slot]->id != id) return false;
  if (event == kSlotIsFree) return free_slot(slot, now);
  if (event == kTokenIsSeen) {
    see_token(*slots[slot], now);
  } else {
    running += event == kArrives ? 1 : -1;
    changed_(*slots[slot]);
  }
  return false;
}

void HostQueue::see_token(QueuedRequest& request, double now) {
  if (request.is_preempted) return;
  if (std::exchange(request.is_resuming, false)) return decide(now);
  const int needed = claim_of(request, now).wanted - request.pages;
  if (needed > 0) is_settled_&& needed <= free_pages_ ? add_pages(request, needed, now) : decide(now);
}

bool HostQueue::free_slot(int slot, double now) {
  const QueuedRequest left = *std::exchange(slots[slot], std::nullopt);
  free_slots_.push_back(slot);
  free_pages_ += left.pages;
  const bool has_ended = left.made == workload_.output_tokens;
  if (has_ended) {
    paging_.note_reply(left.made);
  } else {
    ++preemptions;
    waiting_[left.id] = {.id = left.id, .repeats = left.repeats, .made = left.made, .is_resuming = left.made > 0};
  }
  if (!waiting_.empty() || !is_settled_) decide(now);
  is_asleep_ = free_slots_.size() == slots.size();
  if (!has_ended || left.repeats == 0) return false;
  waiting_[sent_] = {.id = sent_, .repeats = left.repeats - 1};
  ++sent_;
  decide(now);
  return true;
}

// Of the reply. On a card that makes tokens faster than they reach the host, this is a few too many.
int HostQueue::seen_tokens(const QueuedRequest& request, double now) const {
  return request.made - (request.delivered + delivery_ > now ? request.newest : 0);
}

PageClaim HostQueue::claim_of(const QueuedRequest& request, double now) const {
  const int seen = seen_tokens(request, now);
  return {.request = request.id,
          .held = request.pages,
          .wanted = paging_.pages_wanted(workload_.input_tokens + seen, workload_.output_tokens - seen),
          .seen_tokens = workload_.input_tokens + seen,
          .reply_tokens = seen,
          .is_resuming = request.is_resuming};
}

void HostQueue::decide(double now) {
  std::vector<PageClaim> claims;
  FreeResources available{.slots = design_.arch.host.slots, .pages = free_pages_};
  for (int slot = 0; slot < std::ssize(slots); ++slot) {
    if (!slots[slot]) continue;
    --available.slots;
    if (slots[slot]->is_preempted) {
      available.returning_pages += slots[slot]->pages;
    } else {
      claims.emplace_back(claim_of(*slots[slot], now)).slot = slot;
    }
  }
  for (const auto& [id, request] : waiting_ | std::views::take(paging_.queue_window()))
    claims.push_back(claim_of(request, now));
  is_settled_ = paging_.decide(claims, available);

  for (const PageClaim& claim : claims) {
    if (claim.decision == PageClaim::kPreempt) preempt(claim.slot, now);
    if (claim.decision != PageClaim::kGrant) continue;
    claim.held == 0 ? admit(claim.request, claim.wanted, now)
                    : add_pages(*slots[claim.slot], claim.wanted - claim.held, now);
  }
}

// Returns when the card has a command that would take `ns` alone.
double HostQueue::send_descriptor(double now, double ns) {
  if (std::exchange(is_asleep_, false)) now += wake_;
  return reader_free_ = std::max(now, reader_free_ - doorbell_) + ns * cycles_per_ns_;
}

void HostQueue::admit(int64_t id, int pages, double now) {
  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<int>(slots.size()));
    slots.emplace_back();
  }
  const int slot = free_slots_.back();
  free_slots_.pop_back();
  QueuedRequest& request = slots[slot].emplace(waiting_.extract(id).mapped());
  free_pages_ -= request.pages = pages;
  request.prompt = workload_.input_tokens + request.made;
  request.position = request.is_resuming ? 0 : workload_.cached_tokens;
  if (request.is_resuming) recomputed_tokens += request.prompt;
  request.ready = send_descriptor(now, submission_ns(design_.arch, request.prompt - request.position, pages));
  if (design_.draft) {  // The draft model runs the prompt too.
    request.proposed = kNever;
    request.draft_tokens = request.prompt - request.position;
    request.draft_ready = request.ready;
  }
  events_.emplace(request.ready, kArrives, slot, id);
}

// A step that is still in the stages is lost, unless it is the reply's first or last.
void HostQueue::preempt(int slot, double now) {
  QueuedRequest& request = *slots[slot];
  is_settled_ = false;
  request.is_preempted = true;
  if (request.made == workload_.output_tokens) return;
  const double cancelled = send_descriptor(now, command_ns(design_.arch));
  if (request.back > cancelled && request.made > 1) request.made -= request.newest;
  events_.emplace(cancelled, kEnds, slot, request.id);
  events_.emplace(std::max(cancelled, request.back) + delivery_, kSlotIsFree, slot, request.id);
}

void HostQueue::add_pages(QueuedRequest& request, int pages, double now) {
  const bool was_stalled = !has_work(request);
  request.pages += pages;
  free_pages_ -= pages;
  const double added = send_descriptor(now, command_ns(design_.arch));
  if (!was_stalled) return;
  request.ready = std::max(request.ready, added);
  changed_(request);
}

}  // namespace hardwire
