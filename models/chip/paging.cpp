#include "models/chip/paging.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/chip/dispatch.h"

namespace hardwire {
namespace {

// A lower bound: instructions that wait for all before them cannot overlap each other.
double fastest_token_ns(const Design& design) {
  int64_t cycles = dispatch_cycles(1);
  for (const Instruction& instruction : design.program.instructions) {
    if (instruction.waits) cycles += instruction.timing.latency(0);
  }
  for (const Stage& stage : design.stages) cycles += stage.send_cycles(1);
  return 1e3 * static_cast<double>(cycles) / design.arch.clock_mhz;
}

// From a token's end until the card has the page that it prompted, if every slot asks for one at once. The completion
// and the doorbell together take as long as one more read.
double page_round_trip_ns(const Architecture& arch) {
  const double read_ns = 2 * arch.pcie.latency_ns + arch.host.memory_latency_ns;
  return arch.host.interrupt_latency_ns + (arch.host.slots + 1) * read_ns;
}

int lookahead_of(const Design& design) {
  const double tokens = std::ceil(page_round_trip_ns(design.arch) / fastest_token_ns(design)) + 1;
  return static_cast<int>(std::min<double>(tokens, design.arch.kv.tokens));
}

void sort_by_priority(std::vector<PageClaim>& claims, int fair_share) {
  const int64_t oldest = std::ranges::min(claims, {}, &PageClaim::request).request;
  std::ranges::sort(claims, {}, [&](const PageClaim& claim) {
    const int rank = claim.request == oldest ? 0 : (claim.wanted <= fair_share ? 1 : 3) + (claim.held == 0 ? 1 : 0);
    return std::pair(rank, claim.request);
  });
}

}  // namespace

PagingPolicy::PagingPolicy(const Design& design) : design_(design), lookahead_tokens_(lookahead_of(design)) {}

int PagingPolicy::pages_wanted(int64_t seen_tokens, int64_t tokens_to_come) const {
  return design_.kv.pages_for(seen_tokens, std::min<int64_t>(tokens_to_come, lookahead_tokens_));
}

void PagingPolicy::decide(std::vector<PageClaim>& claims, Vacancies vacant) const {
  if (claims.empty()) return;
  const int sharers = std::min(static_cast<int>(claims.size()), design_.arch.host.slots);
  sort_by_priority(claims, design_.kv.pages / sharers);

  int held_below = 0;  // By the claims of lower priority that have not been pre-empted.
  for (const PageClaim& claim : claims) held_below += claim.held;
  auto victim = claims.rbegin();
  for (PageClaim& claim : claims) {
    if (claim.verdict == PageClaim::kPreempt) continue;
    held_below -= claim.held;
    const int needed = claim.wanted - claim.held;
    const bool is_queued = claim.held == 0;
    if (needed <= 0 || (is_queued && vacant.slots == 0)) continue;
    if (needed > vacant.pages + vacant.returning_pages + held_below) {
      vacant.slots = 0;  // Nothing of lower priority is admitted ahead of it.
      continue;
    }
    for (; needed > vacant.pages + vacant.returning_pages; ++victim) {
      if (victim->held == 0) continue;
      victim->verdict = PageClaim::kPreempt;
      vacant.returning_pages += victim->held;
      held_below -= victim->held;
    }
    if (is_queued) --vacant.slots;
    vacant.pages -= needed;  // Below zero, it has a promise of returning pages.
    if (vacant.pages >= 0) claim.verdict = PageClaim::kGrant;
  }
}

}  // namespace hardwire
