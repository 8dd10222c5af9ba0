#include "sim/estimate/estimate.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "models/timing/dispatch.h"
#include "models/timing/paging.h"
#include "models/timing/speculation.h"
#include "sim/estimate/activity.h"
#include "sim/estimate/gpu_estimate.h"
#include "sim/estimate/wave_queue.h"
#include "sim/estimate/wave_table.h"

namespace hardwire {
namespace {

// The model follows at most so many requests for each that the card admits at once.
constexpr int kFollowedGenerations = 8;
constexpr int kFewestFollowed = 256;

// With speculation, a short run is the mean of several, until they have made about so many tokens.
constexpr int64_t kFewestDrawnTokens = 4096, kMostDraws = 64;

int users_holding(const Design& design, int pages_each) {
  return std::clamp(design.kv.pages / pages_each, 1, design.arch.host.slots);
}

QueueTotals extrapolated(const QueueTotals& fewer, QueueTotals more, double steps) {
  for (size_t i = 0; i < more.size(); ++i) more[i] += steps * (more[i] - fewer[i]);
  return more;
}

class Estimator {
 public:
  Estimator(const Design& design, const Workload& workload)
      : design_(design), workload_(workload), table_(design), admitted_(users_admitted(design, workload)) {
    if (design.draft) draft_table_.emplace(*design.draft);
  }

  Performance performance() && {
    const QueueTotals totals = workload_.users <= most_followed() ? closed_loop() : full_queue();
    const auto requests = static_cast<double>(workload_.requests());
    const double cycles_per_us = design_.arch.clock_mhz;
    Performance performance{
        .ttft_ms = (totals[kFirstTokenCycles] - totals[kSentCycles]) / requests / cycles_per_us / 1e3,
        .simulated_s = totals[kEndCycle] / cycles_per_us / 1e6,
        .cycles = std::llround(totals[kEndCycle]),
        .preemptions = totals[kPreemptions],
        .activity = activity(totals)};
    if (workload_.output_tokens == 1) return performance;
    for (double& cause : performance.tpot_by_cause_us.emplace(gap_by_cause(totals)))
      cause /= requests * (workload_.output_tokens - 1) * cycles_per_us;
    return performance;
  }

 private:
  int most_followed() const { return std::max(kFollowedGenerations * admitted_, kFewestFollowed); }

  QueueTotals follow(int64_t users, int requests_per_user) {
    Workload some = workload_;
    some.users = static_cast<int>(users);
    some.requests_per_user = requests_per_user;
    const int64_t wanted = design_.arch.proposed_tokens() > 0 ? kFewestDrawnTokens : 0;
    const int64_t draws = std::clamp<int64_t>(wanted / (some.requests() * some.output_tokens), 1, kMostDraws);
    QueueTotals mean{};
    for (int draw = 0; draw < draws; ++draw) {
      const QueueTotals one = run_queue(design_, some, table_, draft_table_ ? &*draft_table_ : nullptr, draw);
      for (size_t i = 0; i < mean.size(); ++i) mean[i] += one[i] / static_cast<double>(draws);
    }
    return mean;
  }

  // Further requests repeat the difference between two runs, `block` requests apart. Each block starts that much later
  // than the one before.
  static QueueTotals in_blocks(const QueueTotals& fewer, const QueueTotals& more, double block, double blocks,
                               bool is_closed_loop) {
    QueueTotals totals = extrapolated(fewer, more, blocks);
    const double later = block * (more[kEndCycle] - fewer[kEndCycle]) * blocks * (blocks + 1) / 2;
    totals[kFirstTokenCycles] += later;
    totals[kLastTokenCycles] += later;
    if (is_closed_loop) totals[kSentCycles] += later;
    return totals;
  }

  QueueTotals closed_loop() {
    const int users = workload_.users, each = workload_.requests_per_user;
    const int more = std::max(most_followed() / users, 4), fewer = more / 2;
    if (each <= more + fewer) return follow(users, each);
    return in_blocks(follow(users, fewer), follow(users, more), 1.0 * users * (more - fewer),
                     1.0 * (each - more) / (more - fewer), true);
  }

  // Both runs end with the same part of a generation as the whole burst does.
  QueueTotals burst(int64_t users) {
    const int64_t block = most_followed() / admitted_ / 2 * admitted_, more = 2 * block + users % admitted_;
    if (users <= more + block) return follow(users, 1);
    return in_blocks(follow(more - block, 1), follow(more, 1), static_cast<double>(block),
                     static_cast<double>(users - more) / static_cast<double>(block), false);
  }

  // So many users keep the queue full, as a burst of all their requests would. Each later request is sent when an
  // earlier one ends.
  QueueTotals full_queue() {
    QueueTotals totals = burst(workload_.requests());
    if (const int64_t later = workload_.requests() - workload_.users; later > 0)
      totals[kSentCycles] = burst(later)[kLastTokenCycles];
    return totals;
  }

  Activity activity(const QueueTotals& totals) const {
    Activity all = request_activity(design_, workload_);
    all *= static_cast<double>(workload_.requests());
    if (const double resumed = totals[kPreemptions]; resumed > 0) {
      const auto tokens = static_cast<int>(std::lround(totals[kRecomputedTokens] / resumed));
      all += run_of_tokens(design_, 0, std::max(tokens - 1, 0), 0) *= resumed;
    }
    all.waves = totals[kWaves];
    all.link_bytes = totals[kLinkBytes];
    all.kv_memory_bytes = totals[kKvMemoryBytes];
    for (Activity& draft : all.draft) draft.kv_memory_bytes = totals[kDraftKvMemoryBytes];
    return all;
  }

  // The first token of a step that has the stages to itself, at the mean of its reply's positions.
  Causes step_alone() {
    constexpr int kMostPositions = 256;
    const int gaps = workload_.output_tokens - 1, positions = std::min(gaps, kMostPositions);
    const int tokens = proposals_within(design_.arch, workload_.output_tokens) + 1;
    const KvReuse reuse = KvStream(design_).reuse(tokens, std::min(workload_.users, users_at_once(design_, workload_)));
    KvLoad load;
    table_.timer.clear(load);
    for (int i = 0; i < positions; ++i)
      table_.timer.add(load, workload_.input_tokens + static_cast<int>((i + 0.5) * gaps / positions), 1, reuse);
    Causes causes = table_.timer.time({}, load, 1.0 / positions).causes;
    causes[kPipelines] += static_cast<double>(dispatch_cycles(1));
    return causes;
  }

  // Over all replies. What no other cause explains is the wait for other tokens.
  Causes gap_by_cause(const QueueTotals& totals) {
    const double all = totals[kLastTokenCycles] - totals[kFirstTokenCycles];
    Causes causes = step_alone();
    for (double& cause : causes) cause *= totals[kSteps];
    causes[kLinks] = totals[kLinkCycles];
    causes[kDrafting] = totals[kDraftingCycles];
    double left = all - std::reduce(causes.begin(), causes.end());
    for (const auto& [cause, total] : {std::pair(kPowerCap, kPowerCapCycles), {kHost, kHostCycles}})
      left -= causes[cause] = std::clamp(totals[total], 0.0, std::max(left, 0.0));
    if (left > 0 && (workload_.users > 1 || design_.arch.proposed_tokens() > 0)) {
      causes[kOtherTokens] = left;
    } else {
      for (double& cause : causes) cause *= all / (all - left);
    }
    return causes;
  }

  const Design& design_;
  const Workload& workload_;
  WaveTable table_;
  std::optional<WaveTable> draft_table_;
  const int admitted_;
};

}  // namespace

int users_at_once(const Design& design, const Workload& workload) {
  return users_holding(design, design.kv.pages_for(workload.input_tokens, workload.output_tokens));
}

int users_admitted(const Design& design, const Workload& workload) {
  return users_holding(design, PagingPolicy(design).pages_wanted(workload.input_tokens, workload.output_tokens));
}

double estimate_error(const Design& design, const Workload& workload) {
  const Architecture& arch = design.arch;
  return workload.users == 1 && arch.die.count == 1 && arch.proposed_tokens() == 0 && !arch.is_gpu() ? 0.02 : 0.1;
}

Performance estimate(const Design& design, const Workload& workload) {
  return design.arch.is_gpu() ? estimate_gpu(design, workload) : Estimator(design, workload).performance();
}

}  // namespace hardwire
