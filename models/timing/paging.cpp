#include "models/timing/paging.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/image/host_transfers.h"
#include "models/timing/dispatch.h"
#include "models/timing/gpu_timer.h"
#include "models/timing/instruction_cost.h"
#include "models/timing/pcie_wire.h"

namespace hardwire {
namespace {

constexpr int kRepliesRemembered = 32;

// Caps the typical reply so that the cache holds at least this many. Otherwise, after one very long reply, the next
// request would reserve the whole cache.
constexpr int kFewestRepliesHeld = 8;

// From a token's end until the card has the page that the token made necessary, if every slot needs a page at once. The
// completion and the doorbell together take as long as one more read.
// A cached page may first have to be spilled.
double page_round_trip_ns(const Design& design) {
  const Architecture& arch = design.arch;
  const double read_ns = 2 * arch.pcie.latency_ns + arch.host.memory_latency_ns;
  const double spill_ns = host_pages(design) > 0 ? read_ns + burst_ns(arch, page_words(design), /*is_write=*/true) : 0;
  return arch.host.interrupt_latency_ns + (arch.host.slots + 1) * read_ns + spill_ns;
}

int lookahead_of(const Design& design) {
  const double steps = std::ceil(page_round_trip_ns(design) / fastest_token_ns(design)) + 1;
  return static_cast<int>(std::min<double>(steps * (design.arch.proposed_tokens() + 1), design.arch.kv.tokens));
}

}  // namespace

// Instructions that wait for all earlier instructions cannot overlap one another.
double fastest_token_ns(const Design& design) {
  if (design.arch.is_gpu()) return GpuPipelineTimer(design).step(Chunk{}).ns();
  int64_t cycles = dispatch_cycles(1);
  for (const Instruction& instruction : design.program.instructions) {
    if (instruction.waits) cycles += least_cost(instruction).latency;
  }
  for (const Stage& stage : design.stages) cycles += stage.send_cycles(1);
  return 1e3 * static_cast<double>(cycles) / design.arch.clock_mhz;
}

PagingPolicy::PagingPolicy(const Design& design) : design_(design), lookahead_tokens_(lookahead_of(design)) {}

int PagingPolicy::pages_wanted(int64_t seen_tokens, int64_t tokens_to_come) const {
  return design_.kv.pages_for(seen_tokens, std::min<int64_t>(tokens_to_come, lookahead_tokens_));
}

void PagingPolicy::note_reply(int tokens) {
  replies_ = std::min(replies_ + 1, kRepliesRemembered);
  typical_reply_ += (tokens - typical_reply_) / replies_;
}

int PagingPolicy::typical_reply_tokens() const {
  return std::min(static_cast<int>(typical_reply_), design_.arch.kv.tokens / kFewestRepliesHeld);
}

int PagingPolicy::pages_expected(const PageClaim& claim) const {
  const int to_come = std::clamp(typical_reply_tokens() - claim.reply_tokens, 0, claim.limit);
  return std::max(claim.wanted, design_.kv.pages_for(claim.seen_tokens, to_come));
}

PagingPolicy::Priority PagingPolicy::priority_of(const PageClaim& claim, int fair_share) const {
  const bool is_short = claim.limit <= design_.kv.page_tokens - claim.reply_tokens;
  if (claim.held > 0) return is_short || claim.wanted <= fair_share ? kSmallAndRunning : kRunning;
  return is_short || pages_expected(claim) <= fair_share ? kSmallAndQueued : kQueued;
}

bool PagingPolicy::decide(std::vector<PageClaim>& claims, FreeResources available) const {
  if (claims.empty()) return false;
  const bool has_slots = available.slots > 0;
  const int fair_share = design_.kv.pages / std::min(static_cast<int>(claims.size()), design_.arch.host.slots);
  const int64_t oldest = std::ranges::min(claims, {}, &PageClaim::request).request;
  const auto priority = [&](const PageClaim& claim) {
    return claim.request == oldest ? kOldest : priority_of(claim, fair_share);
  };
  std::ranges::sort(claims, {}, [&](const PageClaim& claim) { return std::pair(priority(claim), claim.request); });

  int preemptible_pages = 0;  // Held by claims of lower priority that are not yet pre-empted.
  bool is_one_resuming = false;
  for (const PageClaim& claim : claims) {
    preemptible_pages += claim.held;
    is_one_resuming |= claim.held > 0 && claim.is_resuming;
  }
  int64_t expected = -available.shared_pages;  // Pages that the running and admitted claims so far will grow to.
  auto victim = claims.rbegin();
  for (PageClaim& claim : claims) {
    const bool is_queued = claim.held == 0;
    if (claim.decision == PageClaim::kPreempt || (is_queued && available.slots == 0)) continue;
    preemptible_pages -= claim.held;
    expected += pages_expected(claim) - claim.shared;
    const int needed = claim.wanted - claim.held - claim.shared;
    if (needed <= 0) continue;
    // Each long prompt takes whole waves, so resuming several at once would slow everybody's tokens.
    const bool must_queue =
        priority(claim) == kQueued && (expected > design_.kv.pages || (claim.is_resuming && is_one_resuming));
    if (must_queue || needed > available.pages + available.returning_pages + preemptible_pages) {
      available.slots = 0;  // Nothing of lower priority is admitted ahead of this claim.
      continue;
    }
    for (; needed > available.pages + available.returning_pages; ++victim) {
      if (victim->held == 0) continue;
      victim->decision = PageClaim::kPreempt;
      available.returning_pages += victim->held;
      preemptible_pages -= victim->held;
    }
    if (is_queued) --available.slots;
    is_one_resuming |= claim.is_resuming;
    available.pages -= needed;  // Below zero, the claim has reserved pages that are still returning.
    if (available.pages >= 0) claim.decision = PageClaim::kGrant;
  }
  return available.returning_pages == 0 && std::ranges::all_of(claims, [&](const PageClaim& claim) {
           if (claim.held > 0) return claim.wanted <= claim.held || claim.decision == PageClaim::kGrant;
           return claim.decision == PageClaim::kWait && (!has_slots || priority(claim) == kQueued);
         });
}

}  // namespace hardwire
