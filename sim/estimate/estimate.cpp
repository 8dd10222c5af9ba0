#include "sim/estimate/estimate.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <iterator>
#include <limits>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "models/physical/gating.h"
#include "models/physical/power_cap.h"
#include "models/support/integers.h"
#include "models/timing/dispatch.h"
#include "models/timing/paging.h"
#include "models/timing/speculation.h"
#include "models/timing/traffic.h"
#include "sim/estimate/activity.h"
#include "sim/estimate/gpu_estimate.h"
#include "sim/estimate/pipeline_schedule.h"
#include "sim/estimate/preemption.h"
#include "sim/pcie/host_latency.h"

namespace hardwire {
namespace {

// The fewest cycles in which some tokens of a request can run within power.cap_w, counting their share of PCIe and link
// energy.
struct PowerThrottle {
  PowerCap cap;
  double byte_cycles_per_token = 0;
  double memory_cycles_per_prompt_token = 0;

  double cycles(int first, int count, int sampling) const {
    return cap.token_cycles(first, count, sampling) + count * byte_cycles_per_token;
  }

  double prompt_cycles(int first, int count, int sampling) const {
    return cycles(first, count, sampling) + count * memory_cycles_per_prompt_token;
  }
};

// When each user's first token is back. The users' prompts take turns, a wave at a time, and their ends share waves.
std::deque<double> prefill(const Design& design, WaveTimer& timer, const PowerThrottle& throttle,
                           PipelineSchedule& pipeline, const Workload& workload, int users) {
  const int cached = workload.cached_tokens, input_tokens = workload.input_tokens - cached;
  constexpr int64_t kRuns = 32;  // The prompt is cut into this many runs of waves, each at its mean context.
  const int size = design.arch.fabric.wave_tokens;
  std::deque<double> first_tokens;
  double unthrottled_at = 0;
  const auto add_waves = [&](WaveShape wave, int64_t count, double throttle_cycles) {
    const StageTimes times(design, timer, wave);
    for (int64_t i = 0; i < count; ++i) {
      const double start = std::max({pipeline.first_stage_idle_at(), pipeline.links_free_at(), unthrottled_at});
      unthrottled_at = start + throttle_cycles;
      first_tokens.insert(first_tokens.end(), wave.sampling, std::max(pipeline.add_wave(times, start), unthrottled_at));
    }
  };

  const int full_waves = (input_tokens - 1) / size;  // Each user's waves before the wave that samples.
  const auto run = static_cast<int>(ceil_div(full_waves, kRuns));
  // The first wave after a cached prefix finds none of it hot, as if the hot positions had any number of users.
  const auto is_cold = [&](int wave) { return wave == 0 && cached > 0; };
  const auto sharers = [&](int wave) { return is_cold(wave) ? std::numeric_limits<int>::max() : users; };
  for (int wave = 0, count = 0; wave < full_waves; wave += count) {
    count = is_cold(wave) ? 1 : std::min(run, full_waves - wave);
    timer.set_context(cached + wave * size, count * size, size, sharers(wave));
    add_waves({size, 0}, int64_t{count} * users, throttle.prompt_cycles(cached + wave * size, count * size, 0) / count);
  }
  const int rest = input_tokens - full_waves * size;
  const int together = std::min(size / rest, users);
  timer.set_context(cached + full_waves * size, rest, rest, sharers(full_waves));
  for (const auto& [ends, count] : {std::pair(together, users / together), {users % together, 1}}) {
    if (ends > 0)
      add_waves({ends * rest, ends}, count, ends * throttle.prompt_cycles(cached + full_waves * size, rest, 1));
  }
  return first_tokens;
}

// The mean over a user's gaps between tokens, or between steps of speculation.
struct Gap {
  Causes causes{};
  double waves = 1;  // The token's share of its wave.
};

// Tokens that are back when the first stage comes free leave in one wave, up to the dispatcher's limit.
// This function follows the waves for kRounds tokens a user, and extrapolates the remainder of the reply from the later
// half.
void add_contention(Gap& gap, const Design& design, WaveTimer& timer, PipelineSchedule& pipeline,
                    std::deque<double> ready, int gaps) {
  constexpr int kRounds = 64;
  const int step = design.arch.proposed_tokens() + 1;
  const int64_t users = std::ssize(ready), tokens = users * std::min(gaps, kRounds);
  std::map<int, StageTimes> times_by_size;
  WaveShare share(std::ssize(design.stages));
  double cycles = 0, on_links = 0, waves = 0, weights = 0;
  for (int64_t passed = 0; passed < tokens;) {
    const double could_start = std::max(ready.front(), pipeline.first_stage_idle_at());
    const double start = std::max(could_start, pipeline.links_free_at());
    const int64_t waiting = std::ranges::upper_bound(ready, start) - ready.begin();
    const auto size = static_cast<int>(
        std::min<int64_t>({design.arch.fabric.wave_tokens / step, waiting, share.most_decode_tokens(users)}));
    share.start_wave(users);
    const StageTimes& times =
        times_by_size.try_emplace(size, design, timer, WaveShape{size * step, size * step}).first->second;
    const double back = pipeline.add_wave(times, start) + gap.causes[kDrafting];
    const double weight =
        2 * passed < tokens ? 1 : 2.0 * static_cast<double>(users * gaps) / static_cast<double>(tokens) - 1;
    for (int token = 0; token < size; ++token, ready.pop_front()) {
      cycles += weight * (back - ready.front());
      ready.push_back(back);
    }
    on_links += weight * size * (times.on(kLinks) + start - could_start);
    waves += weight;
    weights += weight * size;
    passed += size;
  }
  gap.causes[kLinks] = on_links / weights;
  gap.causes[kOtherTokens] = cycles / weights - std::reduce(gap.causes.begin(), gap.causes.end());
  gap.waves = waves / weights;
}

// The cycles in which a step's proposals are made: for one user alone, and at the least for each of many.
struct Drafting {
  double alone = 0, each = 0;
};

Drafting drafting_of(const Design& design, const Workload& workload, int users) {
  const Architecture& arch = design.arch;
  const int proposed = proposals_within(arch, workload.output_tokens);
  if (proposed == 0) return {};
  if (!design.draft) {
    const auto cycles = static_cast<double>(lookup_cycles(workload.input_tokens + workload.output_tokens / 2));
    return {cycles, cycles};
  }
  WaveTimer timer(*design.draft);
  timer.set_context(workload.input_tokens, workload.output_tokens - 1, 1, users);
  const auto cycles = [&](WaveShape wave) {
    return PipelineSchedule(*design.draft).add_wave({*design.draft, timer, wave}, 0);
  };
  const int most = std::min(users, arch.fabric.wave_tokens);
  const double catching_up = std::pow(arch.speculation.acceptance, proposed) * (cycles({2, 1}) - cycles({}));
  return {proposed * cycles({}) + catching_up + static_cast<double>(draft_round_trip_cycles(arch)),
          proposed * cycles({most, most}) / most + catching_up};
}

Gap decode(const Design& design, WaveTimer& timer, PipelineSchedule& pipeline, const Workload& workload,
           const std::deque<double>& first_tokens) {
  const int gaps = workload.output_tokens - 1, users = static_cast<int>(first_tokens.size());
  const int step = proposals_within(design.arch, workload.output_tokens) + 1;
  const double per_step = expected_tokens_per_step(design.arch, step - 1);
  timer.set_context(workload.input_tokens, gaps, step, users);
  const StageTimes alone(design, timer, {step, step});
  const Drafting drafting = drafting_of(design, workload, users);
  Gap gap;
  for (int cause = 0; cause < kCauseCount; ++cause) gap.causes[cause] = alone.on(static_cast<Cause>(cause));
  gap.causes[kPipelines] += static_cast<double>(dispatch_cycles(step));
  for (const Stage& stage : design.stages) gap.causes[kOtherTokens] += (step - 1) * stage.send_cycles_per_token;
  gap.causes[kDrafting] = drafting.alone;
  if (design.arch.die.separate_prefill) pipeline = PipelineSchedule(design);
  if (users > 1)
    add_contention(gap, design, timer, pipeline, first_tokens, static_cast<int>(std::ceil(gaps / per_step)));
  gap.causes[kDrafting] += std::max(users * drafting.each - std::reduce(gap.causes.begin(), gap.causes.end()), 0.0);
  for (double& cycles : gap.causes) cycles /= per_step;
  gap.waves /= per_step;
  gap.causes[kLinks] += timer.transfers().hand_over_kv(workload.input_tokens - workload.cached_tokens).cycles / gaps;
  return gap;
}

// What power.cap_w adds to a mean gap of `gap_cycles`. The cap may bind for only a part of the reply, such as while the
// KV is still on the die, so the reply is taken in runs. Each run's gap is in proportion to a lone token's time in it.
double cap_pause(const Design& design, WaveTimer& timer, const PowerThrottle& throttle, const Workload& workload,
                 int users, double gap_cycles) {
  if (design.arch.power.cap_w <= 0) return 0;
  constexpr int kRuns = 4;
  const int gaps = workload.output_tokens - 1, run = static_cast<int>(ceil_div(gaps, kRuns));
  const int step = proposals_within(design.arch, workload.output_tokens) + 1;
  const double runs_per_gap = step / expected_tokens_per_step(design.arch, step - 1);
  std::vector<std::pair<double, double>> runs;  // The cycles of each for a lone user, and the least under the cap.
  double alone = 0, pause = 0;
  for (int done = 0; done < gaps; done += run) {
    const int first = workload.input_tokens + done, count = std::min(run, gaps - done);
    timer.set_context(first, count, step, users);
    const double kv_bytes = run_of_tokens(design, first, count, count, step, users).kv_memory_bytes;
    runs.emplace_back(
        count * PipelineSchedule(design).add_wave({design, timer, {step, step}}, 0),
        users * runs_per_gap * (throttle.cycles(first, count, count) + throttle.cap.byte_cycles(0, 0, kv_bytes)));
    alone += runs.back().first;
  }
  for (const auto& [cycles, least] : runs) pause += std::max(least / gaps - gap_cycles * cycles / alone, 0.0);
  return pause;
}

int users_holding(const Design& design, int pages_each) {
  return std::clamp(design.kv.pages / pages_each, 1, design.arch.host.slots);
}

// The users take turns in groups of `at_once`, each of which runs to its end.
Performance in_groups(const Design& design, const Workload& workload, int at_once) {
  const Architecture& arch = design.arch;
  const int pages = PagingPolicy(design).pages_wanted(workload.input_tokens, workload.output_tokens);
  const int uncached = workload.input_tokens - workload.cached_tokens;
  const double host_us = (submission_ns(arch, uncached, pages) + delivery_ns(arch)) / 1e3;
  const double gaps = workload.output_tokens - 1;
  const int proposed = proposals_within(arch, workload.output_tokens);
  const double runs_per_gap = (proposed + 1) / expected_tokens_per_step(arch, proposed);

  const RequestActivity request(design, workload, std::min(workload.users, at_once));
  Activity activity = request.whole();
  WaveTimer timer(design);
  activity.link_bytes =
      timer.transfers().request_bytes(uncached, 1 + static_cast<int>(std::lround(gaps * runs_per_gap)));
  PowerThrottle throttle{PowerCap(design)};
  throttle.byte_cycles_per_token =
      throttle.cap.byte_cycles(activity.pcie_bytes, activity.link_bytes) / (uncached + gaps * runs_per_gap);
  throttle.memory_cycles_per_prompt_token = throttle.cap.byte_cycles(0, 0, request.prompt.kv_memory_bytes) / uncached;
  activity *= workload.users;

  Performance performance;
  if (gaps > 0) performance.tpot_by_cause_us = Causes{};
  double now_us = 0;
  // Full groups, then one group of the remaining users.
  for (const auto& [users, groups] :
       {std::pair(at_once, workload.users / at_once), std::pair(workload.users % at_once, 1)}) {
    if (users * groups == 0) continue;
    const double share = static_cast<double>(users) * groups / workload.users;
    PipelineSchedule pipeline(design);
    const std::deque<double> first_tokens = prefill(design, timer, throttle, pipeline, workload, users);
    const double first_token_us =
        host_us + std::reduce(first_tokens.begin(), first_tokens.end()) / users / arch.clock_mhz;
    double gap_us = 0;
    if (gaps > 0) {
      auto [causes, waves] = decode(design, timer, pipeline, workload, first_tokens);
      activity.waves += gaps * waves * users * groups;
      causes[kPowerCap] =
          cap_pause(design, timer, throttle, workload, users, std::reduce(causes.begin(), causes.end()));
      const double on_chip = std::reduce(causes.begin(), causes.end());
      causes[kHost] = std::max(users * shortest_token_gap_ns(arch) / 1e3 * arch.clock_mhz - on_chip, 0.0);
      gap_us = (on_chip + causes[kHost]) / arch.clock_mhz;
      for (int cause = 0; cause < kCauseCount; ++cause)
        (*performance.tpot_by_cause_us)[cause] += share * causes[cause] / arch.clock_mhz;
    }
    const double group_us = host_us + first_tokens.back() / arch.clock_mhz + gaps * gap_us;
    performance.ttft_ms += share * (now_us + first_token_us + group_us * (groups - 1) / 2) / 1e3;
    now_us += groups * group_us;
    activity.waves += static_cast<double>(ceil_div(uncached, arch.fabric.wave_tokens)) * users * groups;
  }
  performance.activity = std::move(activity);
  performance.simulated_s = now_us / 1e6;
  performance.cycles = std::llround(now_us * arch.clock_mhz);
  return performance;
}

// Each kind of work costs what it does in a group of the mean size.
Performance with_preemption(const Design& design, const Workload& workload) {
  const PagingReplay replay = replay_paging(design, workload);
  const int users = std::max(static_cast<int>(std::lround(replay.total.decoded / std::max(replay.rounds, 1.0))), 1),
            gaps = workload.output_tokens - 1;
  const int resumed_tokens = std::max(static_cast<int>(replay.total.recomputed / std::max(replay.preemptions, 1.0)), 1);
  const Performance whole = in_groups(design,
                                      {workload.input_tokens, workload.output_tokens, users, 1, workload.cached_tokens},
                                      users),
                    prompts = in_groups(design, {workload.input_tokens, 1, users, 1, workload.cached_tokens}, users),
                    resumptions = in_groups(design, {resumed_tokens, 1, users}, users);
  const auto seconds = [&](const WorkDone& work) {
    return (work.prompts * prompts.simulated_s + work.recomputed * resumptions.simulated_s / resumed_tokens +
            work.decoded * (whole.simulated_s - prompts.simulated_s) / gaps) /
           users;
  };

  Performance performance = whole;
  performance.ttft_ms = 1e3 * seconds(replay.before_first_token) / workload.users;
  double& waiting_us = (*performance.tpot_by_cause_us)[kOtherTokens];
  waiting_us += std::max(1e6 * seconds(replay.during_reply) / workload.users / gaps - whole.tpot_us(), -waiting_us);
  performance.simulated_s = seconds(replay.total);
  performance.cycles = std::llround(performance.simulated_s * 1e6 * design.arch.clock_mhz);
  performance.preemptions = replay.preemptions;
  Activity again = *resumptions.activity;
  again *= replay.preemptions / users;
  *performance.activity *= static_cast<double>(workload.users) / users;
  *performance.activity += again;
  return performance;
}

// Each user sends one request.
Performance burst(const Design& design, const Workload& workload) {
  const int at_once = users_at_once(design, workload);
  const bool outgrows_cache = std::min(workload.users, users_admitted(design, workload)) > at_once;
  return outgrows_cache ? with_preemption(design, workload) : in_groups(design, workload, at_once);
}

// Prompts take turns and so end together: users that the card holds at once stay in step, and repeat their burst. More
// users keep the queue full, as a burst of all their requests would.
Performance closed_loop(const Design& design, const Workload& workload) {
  const auto burst_of = [&](int64_t users) {
    return burst(design,
                 {workload.input_tokens, workload.output_tokens, static_cast<int>(users), 1, workload.cached_tokens});
  };
  if (workload.users <= users_at_once(design, workload)) {
    Performance performance = burst_of(workload.users);
    performance.simulated_s *= workload.requests_per_user;
    performance.cycles *= workload.requests_per_user;
    *performance.activity *= workload.requests_per_user;
    return performance;
  }
  // The later requests are sent when all but the last few have ended.
  Performance performance = burst_of(workload.requests());
  const int64_t later = workload.requests() - workload.users;
  const Performance earlier = burst_of(later);
  const double mean_end_ms =
      earlier.ttft_ms + (earlier.has_tpot() ? earlier.tpot_us() * (workload.output_tokens - 1) / 1e3 : 0);
  performance.ttft_ms -= mean_end_ms * static_cast<double>(later) / static_cast<double>(workload.requests());
  performance.ttft_ms = std::max(performance.ttft_ms, burst_of(1).ttft_ms);
  return performance;
}

}  // namespace

int users_at_once(const Design& design, const Workload& workload) {
  return users_holding(design, design.kv.pages_for(workload.input_tokens, workload.output_tokens));
}

int users_admitted(const Design& design, const Workload& workload) {
  return users_holding(design, PagingPolicy(design).pages_wanted(workload.input_tokens, workload.output_tokens));
}

Performance estimate(const Design& design, const Workload& workload) {
  if (design.arch.is_gpu()) return estimate_gpu(design, workload);
  Performance performance = workload.requests_per_user == 1 ? burst(design, workload) : closed_loop(design, workload);
  const double wake_ns = card_wake_ns(design.arch);  // The first request finds the card asleep, and all wait for it.
  performance.ttft_ms += wake_ns / 1e6 / workload.requests_per_user;
  performance.simulated_s += wake_ns / 1e9;
  performance.cycles += std::llround(wake_ns / 1e3 * design.arch.clock_mhz);
  return performance;
}

}  // namespace hardwire
