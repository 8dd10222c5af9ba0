#include "sim/estimate/wave_queue.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "models/physical/power_cap.h"
#include "models/support/random.h"
#include "models/timing/dispatch.h"
#include "models/timing/speculation.h"
#include "models/timing/traffic.h"
#include "sim/estimate/activity.h"
#include "sim/estimate/host_queue.h"
#include "sim/estimate/pipeline_schedule.h"
#include "sim/estimate/wave_table.h"
#include "sim/pcie/host_latency.h"

namespace hardwire {
namespace {

// A leap is at most this part of the rounds since the last change, and of those until the next, with one more part for
// each stage that must fill or drain.
constexpr int kFewestLeaps = 24;

class WaveQueue {
 public:
  WaveQueue(const Design& design, const Workload& workload, WaveTable& table, WaveTable* draft_table, int draw)
      : design_(design),
        workload_(workload),
        host_(design, workload, [this](const QueuedRequest& request) { note_change(request); }),
        share_(std::ssize(design.stages)),
        cap_(design),
        token_gap_(shortest_token_gap_ns(design.arch) * design.arch.clock_mhz / 1e3),
        pcie_bytes_per_token_(static_cast<double>(pcie_bytes(design, workload)) /
                              (workload.input_tokens - workload.cached_tokens + workload.output_tokens - 1)),
        random_(draw),
        place_(random_.uniform()) {
    for (int index = 0; index < pipeline_count(design); ++index) pipelines_.push_back({design, table});
    if (design.draft) pipelines_.push_back({*design.draft, *draft_table});
    if (design.arch.die.separate_prefill)
      hand_over_ = table.timer.transfers().hand_over_kv(workload.input_tokens - workload.cached_tokens);
  }

  QueueTotals run() && {
    host_.start();
    while (true) {
      Pipeline& next = *std::ranges::min_element(pipelines_, {}, [&](const Pipeline& one) { return start_on(one); });
      const double start = start_on(next), event = host_.next_event();
      if (std::min(start, event) == kNever) break;
      if (start < event) {
        dispatch(next, start);
      } else if (host_.run_next_event()) {
        totals_[kSentCycles] += event + leapt_;
      }
    }
    totals_[kPreemptions] = host_.preemptions;
    totals_[kRecomputedTokens] = host_.recomputed_tokens;
    return totals_;
  }

 private:
  struct Pipeline {
    const Design& design;
    WaveTable& table;
    PipelineSchedule schedule{design};
    KvStream stream{design};
    double next_ready = kNever;  // No request is ready for it before this.
    double writer_free = 0, lookup_free = 0;
  };

  // One request's tokens in a wave.
  struct Chunk {
    int slot, tokens;
  };

  // The requests that do one kind of work advance together.
  enum Work : uint8_t { kPrompt, kDraftPrompt, kReply, kKindsOfWork };
  struct Round {
    double start = kNever;
    QueueTotals before{};
    std::array<double, kKindsOfWork> tokens{};
    int turns = 0;
  };

  bool drafts(const Pipeline& pipeline) const { return &pipeline.design != &design_; }

  // kNever if the request has no work for the pipeline.
  double ready_for(const Pipeline& pipeline, const QueuedRequest& request) const {
    if (!host_.has_work(request)) return kNever;
    if (drafts(pipeline)) return request.draft_tokens > 0 ? request.draft_ready : kNever;
    return &pipeline == &pipelines_[request.in_prompt() ? pipeline_count(design_) - 1 : 0] ? request.next_turn()
                                                                                           : kNever;
  }

  double unthrottled_start_on(const Pipeline& pipeline) const {
    return std::max({pipeline.next_ready, pipeline.schedule.first_stage_idle_at(), pipeline.schedule.links_free_at()});
  }
  double start_on(const Pipeline& pipeline) const {
    return std::max(unthrottled_start_on(pipeline), drafts(pipeline) ? 0 : release_);
  }

  void note_ready(const QueuedRequest& request) {
    for (Pipeline& pipeline : pipelines_)
      pipeline.next_ready = std::min(pipeline.next_ready, ready_for(pipeline, request));
  }

  void note_change(const QueuedRequest& request) {
    note_ready(request);
    steady_rounds_ = 0;
    ahead_ = {};
  }

  int proposals_for(const QueuedRequest& request) const {
    return std::min(design_.arch.proposed_tokens(), workload_.output_tokens - request.made - 1);
  }

  int tokens_for(const Pipeline& pipeline, const QueuedRequest& request, double start, int room) const {
    if (drafts(pipeline)) return std::min(request.draft_tokens, room);
    if (!request.in_prompt()) return proposals_for(request) + 1;
    return std::min(request.prompt - request.position - (request.proposed > start ? 1 : 0), room);
  }

  // Visits the slots in turn. Returns when the first of the pipeline's requests was ready, or will be.
  double form_wave(const Pipeline& pipeline, double start) {
    const auto slots = static_cast<int>(host_.slots.size());
    int room = design_.arch.fabric.wave_tokens;
    int64_t decodes = drafts(pipeline) ? room : share_.most_decode_tokens(host_.running);
    double first_ready = kNever;
    int& turn = drafts(pipeline) ? draft_turn_ : turn_;
    chunks_.clear();
    for (int visit = 0, slot = turn < slots ? turn : 0; visit < slots && room > 0;
         ++visit, slot = slot + 1 < slots ? slot + 1 : 0) {
      const std::optional<QueuedRequest>& request = host_.slots[slot];
      const double ready = request ? ready_for(pipeline, *request) : kNever;
      first_ready = std::min(first_ready, ready);
      if (ready > start || (!request->in_prompt() && decodes-- <= 0)) continue;
      const int tokens = tokens_for(pipeline, *request, start, room);
      if (tokens > room) break;
      chunks_.push_back({slot, tokens});
      room -= tokens;
    }
    if (!chunks_.empty()) turn = chunks_.back().slot + 1;
    return first_ready;
  }

  // Also sets load_, and adds the cycles that the tokens' own energy needs under the cap.
  WaveShape describe_wave(const Pipeline& pipeline, double& capped_cycles) {
    WaveShape wave{0, 0};
    pipeline.table.timer.clear(load_);
    for (const auto [slot, tokens] : chunks_) {
      const QueuedRequest& request = *host_.slots[slot];
      const Work work = !request.in_prompt() ? kReply : drafts(pipeline) ? kDraftPrompt : kPrompt;
      const int first =
          ahead_[work] + (work == kDraftPrompt ? request.prompt - request.draft_tokens : request.position);
      const bool ends_prompt = work == kPrompt && request.position + tokens == request.prompt;
      const int sampling = work != kReply ? ends_prompt : drafts(pipeline) ? 1 : tokens;
      wave = {wave.tokens + tokens, wave.sampling + sampling};
      KvReuse reuse = pipeline.stream.reuse(tokens, host_.running);
      if (request.is_arriving && work == kPrompt && request.position > 0) reuse.hot = 0;  // A cached prefix is cold.
      // Two positions stand for all of the chunk's.
      const int last = tokens - 1;
      pipeline.table.timer.add(load_, first + last / 4, last > 0 ? tokens / 2.0 : 1, reuse);
      if (last > 0) pipeline.table.timer.add(load_, first + last - last / 4, tokens / 2.0, reuse);
      if (cap_.headroom_w() > 0) capped_cycles += cap_.token_cycles(first, tokens, sampling);
    }
    return wave;
  }

  void dispatch(Pipeline& pipeline, double start) {
    pipeline.next_ready = form_wave(pipeline, start);
    if (chunks_.empty()) return;
    if (round_.turns >= host_.running) end_round(start);
    double capped_cycles = 0;
    const WaveShape wave = describe_wave(pipeline, capped_cycles);
    const WaveTime& time = pipeline.table.time(wave, load_);
    const double could_start = std::max(pipeline.next_ready, pipeline.schedule.first_stage_idle_at());
    const double unthrottled = unthrottled_start_on(pipeline), back = pipeline.schedule.add_wave(time, start);
    totals_[drafts(pipeline) ? kDraftKvMemoryBytes : kKvMemoryBytes] += load_.kv_memory_bytes;
    if (drafts(pipeline)) return end_draft(back);

    const double link_bytes = time.link_bytes;
    release_ = start + capped_cycles +
               cap_.byte_cycles(wave.tokens * pcie_bytes_per_token_, link_bytes, load_.kv_memory_bytes);
    if (&pipeline == pipelines_.data()) share_.start_wave(host_.running);
    ++totals_[kWaves];
    totals_[kLinkBytes] += link_bytes;
    totals_[kPowerCapCycles] += replying_ * (start - unthrottled);
    round_.turns += static_cast<int>(chunks_.size());
    for (const auto [slot, tokens] : chunks_) {
      QueuedRequest& request = *host_.slots[slot];
      request.back = back;
      if (request.in_prompt()) {
        run_prompt(request, tokens);
      } else {
        totals_[kLinkCycles] += time.causes[kLinks] + unthrottled - could_start;
        decode(request);
      }
      if (!request.in_prompt()) end_step(pipeline, slot);
    }
  }

  void end_draft(double back) {
    for (const auto [slot, tokens] : chunks_) {
      QueuedRequest& request = *host_.slots[slot];
      request.draft_tokens -= tokens;
      if (request.in_prompt()) round_.tokens[kDraftPrompt] += tokens;
      if (request.draft_tokens > 0) continue;
      if (request.draft_waves > 0) {
        --request.draft_waves;
        request.draft_tokens = 1;
        request.draft_ready = back;
      } else {
        request.proposed = back + static_cast<double>(draft_round_trip_cycles(design_.arch));
      }
      note_ready(request);
    }
  }

  void run_prompt(QueuedRequest& request, int tokens) {
    round_.tokens[kPrompt] += tokens;
    request.position += tokens;
    request.is_arriving = !request.in_prompt();
    if (request.in_prompt()) return;
    request.made += request.newest = 1;
    request.ready = request.back;
    note_change(request);
    if (!design_.arch.die.separate_prefill || request.made == workload_.output_tokens) return;
    const double leaves = std::max(request.back, hand_over_free_);
    hand_over_free_ = leaves + hand_over_.busy_cycles;
    request.ready = leaves + hand_over_.cycles;
    totals_[kLinkCycles] += request.ready - request.back;
    totals_[kLinkBytes] += hand_over_.link_bytes;
  }

  // Chance spreads the users apart, so a step's tokens are drawn. The draws are stratified, to keep their mean: each
  // user in turn takes a different part of the range, at a place that follows the golden ratio.
  int tokens_of_step(int proposals) {
    if (proposals == 0) return 1;
    if (strata_.empty()) {
      place_ = std::fmod(place_ + std::numbers::phi, 1);
      for (int stratum = 0; stratum < host_.running; ++stratum) strata_.push_back((stratum + place_) / host_.running);
    }
    std::swap(strata_.back(), strata_[random_.between(0, std::ssize(strata_) - 1)]);
    int tokens = 1;
    for (double chance = design_.arch.speculation.acceptance; tokens <= proposals && strata_.back() < chance; ++tokens)
      chance *= design_.arch.speculation.acceptance;
    strata_.pop_back();
    return tokens;
  }

  void decode(QueuedRequest& request) {
    ++totals_[kSteps];
    totals_[kDraftingCycles] += std::max(request.proposed - request.ready, 0.0);
    request.newest = tokens_of_step(proposals_for(request));
    round_.tokens[kReply] += expected_tokens_per_step(design_.arch, proposals_for(request));
    request.made += request.newest;
    request.position += request.newest;
    request.is_arriving = false;
    request.ready = request.back;
  }

  // The cap holds back the newest wave until its energy is paid for. A request stalls while two of its completions wait
  // for the link to the host.
  void end_step(Pipeline& pipeline, int slot) {
    QueuedRequest& request = *host_.slots[slot];
    const double first_leaves = std::max({request.back, release_, pipeline.writer_free});
    pipeline.writer_free = first_leaves + request.newest * token_gap_;
    const double unstalled = request.newest > 1 ? pipeline.writer_free - 2 * token_gap_ : request.delivered;
    request.delivered = pipeline.writer_free - token_gap_;
    const double seen = host_.deliver(slot) + leapt_;
    if (request.made == 1) {
      totals_[kFirstTokenCycles] += seen;
      ++replying_;
    }
    if (request.made == workload_.output_tokens) {
      totals_[kLastTokenCycles] += seen;
      totals_[kEndCycle] = std::max(totals_[kEndCycle], seen);
      --replying_;
      return note_change(request);
    }
    totals_[kHostCycles] += std::max(unstalled - request.ready, 0.0);
    const double made = std::exchange(request.ready, std::max(request.ready, unstalled));
    if (design_.draft) {
      // After a step that keeps every proposal, the draft model must still run the last of them.
      request.draft_tokens = request.newest > design_.arch.proposed_tokens() ? 2 : 1;
      request.draft_waves = std::max(proposals_for(request) - 1, 0);
      request.draft_ready = made;
      request.proposed = kNever;
    } else if (design_.arch.proposed_tokens() > 0) {
      request.proposed = pipeline.lookup_free =
          std::max(pipeline.lookup_free, made) + static_cast<double>(lookup_cycles(request.position));
    }
    note_ready(request);
  }

  // The tokens until the request's work of this kind ends, or -1 if it has none.
  int tokens_left(const QueuedRequest& request, int work) const {
    if (request.in_prompt() == (work == kReply)) return -1;
    if (work == kDraftPrompt) return request.draft_tokens > 0 ? request.draft_tokens : -1;
    return work == kPrompt ? request.prompt - request.position : workload_.output_tokens - request.made;
  }

  void end_round(double now) {
    const int parts = kFewestLeaps + static_cast<int>(design_.stages.size());
    if (++steady_rounds_ >= parts) leap(now, parts);
    round_ = {now, totals_};
  }

  void leap(double now, int parts) {
    std::array<double, kKindsOfWork> each{};  // A request's tokens in a round.
    double rounds = steady_rounds_;
    for (int work = 0; work < kKindsOfWork; ++work) {
      int requests = 0, least = std::numeric_limits<int>::max();
      for (const std::optional<QueuedRequest>& request : host_.slots) {
        if (request && (request->is_arriving || !host_.has_work(*request))) return;
        if (!request || tokens_left(*request, work) < 0) continue;
        ++requests;
        least = std::min(least, tokens_left(*request, work));
      }
      if (requests == 0 || round_.tokens[work] == 0) continue;
      each[work] = round_.tokens[work] / requests;
      rounds = std::min(rounds, (least - 2.0 * design_.arch.fabric.wave_tokens) / each[work]);
    }
    if (each[kReply] > 0)
      rounds = std::min(rounds, 1.0 * host_.spare_pages() * design_.kv.page_tokens / round_.tokens[kReply]);
    const double times = std::floor(std::max(rounds, 0.0) / parts);
    if (times == 0) return;

    steady_rounds_ += times;
    leapt_ += times * (now - round_.start);
    for (size_t total = 0; total < totals_.size(); ++total)
      totals_[total] += times * (totals_[total] - round_.before[total]);
    std::array<int, kKindsOfWork> tokens{};
    for (int work = 0; work < kKindsOfWork; ++work) {
      // Prompts leap by whole waves, which keeps their last waves as they would be.
      const int unit = work == kReply ? 1 : design_.arch.fabric.wave_tokens;
      leap_carry_[work] += times * each[work];
      tokens[work] = each[work] > 0 ? static_cast<int>(leap_carry_[work] / unit) * unit : 0;
      leap_carry_[work] -= tokens[work];
      ahead_[work] = tokens[work] / 2;
    }
    for (std::optional<QueuedRequest>& request : host_.slots) {
      if (!request) continue;
      if (!request->in_prompt()) {
        request->made += tokens[kReply];
        request->position += tokens[kReply];
        host_.catch_up(*request);
      } else {
        request->position += tokens[kPrompt];
        if (request->draft_tokens > 0) request->draft_tokens -= tokens[kDraftPrompt];
      }
    }
  }

  const Design& design_;
  const Workload workload_;
  HostQueue host_;
  std::vector<Pipeline> pipelines_;  // Those of traffic.h, and then the draft model's.
  WaveShare share_;
  const PowerCap cap_;
  const double token_gap_, pcie_bytes_per_token_;
  Transfers::Cost hand_over_;
  Random random_;
  std::vector<double> strata_;
  double place_;

  std::vector<Chunk> chunks_;
  KvLoad load_;
  int turn_ = 0, draft_turn_ = 0;  // The slot after the last that gave a token.
  int replying_ = 0;               // Requests between their first token and their last.
  double release_ = 0, hand_over_free_ = 0;
  QueueTotals totals_{};

  Round round_;
  double steady_rounds_ = 0;
  double leapt_ = 0;  // The cycles of all leaps, which the other times leave out.
  std::array<double, kKindsOfWork> leap_carry_{};
  std::array<int, kKindsOfWork> ahead_{};  // A round is timed at the middle of the positions that it will stand for.
};

}  // namespace

QueueTotals run_queue(const Design& design, const Workload& workload, WaveTable& table, WaveTable* draft_table,
                      int draw) {
  return WaveQueue(design, workload, table, draft_table, draw).run();
}

}  // namespace hardwire
