#include "sim/estimate/gpu_estimate.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>
#include <vector>

#include "models/support/integers.h"
#include "models/timing/gpu_timer.h"
#include "models/timing/paging.h"
#include "models/timing/transfers.h"
#include "sim/estimate/activity.h"
#include "sim/estimate/estimate.h"
#include "sim/pcie/host_latency.h"

namespace hardwire {
namespace {

// A longer closed loop is extrapolated from the later half of this many requests a user.
constexpr int kReplayedRequestsPerUser = 8;

// Of one request's KV, from the prefill dies.
struct HandOver {
  double ns = 0, link_bytes = 0;
};

HandOver hand_over_of(const Design& design, const Workload& workload) {
  if (!design.arch.die.separate_prefill || workload.output_tokens == 1) return {};
  const Transfers::Cost cost = Transfers(design).hand_over_kv(workload.input_tokens - workload.cached_tokens);
  return {cost.cycles * 1e3 / design.arch.clock_mhz, cost.link_bytes};
}

// Sums over a run.
struct Totals {
  StepTime steps;
  StepTime decode_gaps;  // The steps again, once for each of their decode tokens.
  double ns = 0, first_tokens_ns = 0, replies_ns = 0;
  double waves = 0, preemptions = 0;

  Totals& add(const Totals& more, double times) {
    steps.add(more.steps, times);
    decode_gaps.add(more.decode_gaps, times);
    ns += times * more.ns;
    first_tokens_ns += times * more.first_tokens_ns;
    replies_ns += times * more.replies_ns;
    waves += times * more.waves;
    preemptions += times * more.preemptions;
    return *this;
  }
};

// Requests pass from `queued_` through `admitted_`, `prefilling_` and `joining_` to `decoding_`, each oldest first.
// They are equal, so the oldest ends first, and the youngest is pre-empted.
class Replay {
 public:
  Replay(const Design& design, const Workload& workload)
      : design_(design),
        workload_(workload),
        timer_(design),
        transfers_(design),
        paging_(design),
        at_once_(users_at_once(design, workload)),
        hand_over_ns_(hand_over_of(design, workload).ns),
        unsent_(workload.requests() - workload.users),
        queued_(workload.users, {.cached = workload.cached_tokens}) {}

  Totals run() && {
    for (admit(); running_ > 0; admit()) {
      start_if_idle();
      if (design_.arch.die.separate_prefill) prefill_apart();
      step();
      while (!joining_.empty() && joining_.front().ready_ns <= now_ns_) join();
      while (!decoding_.empty() && made(decoding_.front()) >= workload_.output_tokens) finish();
      while (running_ > at_once_ && !decoding_.empty() && spare_tokens() < 0) preempt();
    }
    totals_.ns = now_ns_;
    return totals_;
  }

 private:
  struct Request {
    int64_t made = 0;  // Reply tokens. While the request decodes, less the count of steps.
    int64_t cached = 0;
    double ready_ns = 0;
  };

  int64_t made(const Request& decoding) const { return decoding.made + steps_; }
  int64_t seen(const Request& waiting) const { return workload_.input_tokens + waiting.made; }
  int64_t decodes() const { return std::ssize(decoding_); }

  // Each request holds its lookahead, and on average half a page more.
  int64_t held_tokens(int64_t seen_tokens) const {
    return seen_tokens + paging_.lookahead_tokens() + design_.kv.page_tokens / 2;
  }
  int64_t spare_tokens() const {
    return int64_t{design_.kv.pages} * design_.kv.page_tokens - running_ * held_tokens(workload_.input_tokens) -
           made_tokens_;
  }

  // Until a reply has ended the policy leaves no room for replies. Later it leaves room for the typical one.
  bool has_room(const Request& request) const {
    if (running_ >= token_budget()) return false;  // The decode tokens would leave no room for its prompt.
    if (running_ < at_once_) return true;
    const int expected = design_.kv.pages_for(workload_.input_tokens,
                                              std::max(paging_.typical_reply_tokens(), paging_.lookahead_tokens()));
    return running_ < std::min(design_.kv.pages / expected, design_.arch.host.slots) &&
           (steps_ == 0 || spare_tokens() >= held_tokens(seen(request)));
  }

  void admit() {
    for (; !queued_.empty() && has_room(queued_.front()); queued_.pop_front()) {
      if (queued_.front().made > 0 && std::exchange(is_one_resuming_, true)) return;
      admitted_.push_back(queued_.front());
      made_tokens_ += queued_.front().made;
      ++running_;
    }
  }

  // A busy card has begun its next step before the host can send a request. An idle card starts on the first.
  void start_if_idle() {
    if (running_ > std::ssize(admitted_)) return;
    const Architecture& arch = design_.arch;
    const int64_t tokens = seen(admitted_.front());
    now_ns_ += submission_ns(arch, tokens, design_.kv.pages_for(tokens, 1)) + delivery_ns(arch);
    prefilling_.push_back(admitted_.front());
    admitted_.pop_front();
  }

  void send_admitted() {
    prefilling_.insert(prefilling_.end(), admitted_.begin(), admitted_.end());
    admitted_.clear();
  }

  // Adds prompt chunks in order of arrival, and returns how many of them end their prompts.
  int add_prompts(int64_t budget) {
    int ended = 0;
    for (auto request = prefilling_.begin(); request != prefilling_.end() && budget > 0; ++request) {
      const int64_t tokens = std::min(budget, seen(*request) - request->cached);
      const bool ends = request->cached + tokens == seen(*request);
      batch_.push_back({static_cast<double>(request->cached), static_cast<double>(tokens), ends});
      request->cached += tokens;
      budget -= tokens;
      ended += ends ? 1 : 0;
    }
    return ended;
  }

  void end_prompts(int count, double at_ns) {
    for (; count > 0; --count, prefilling_.pop_front()) {
      const Request& request = prefilling_.front();
      if (request.made == 0) {
        totals_.first_tokens_ns += at_ns;
        totals_.replies_ns -= at_ns;
      } else {
        is_one_resuming_ = false;
      }
      joining_.push_back({.made = request.made + 1, .ready_ns = at_ns + hand_over_ns_});
      ++made_tokens_;
    }
  }

  int64_t token_budget() const { return design_.arch.fabric.wave_tokens * std::ssize(design_.stages); }

  // The batch is as many waves as keep stages busy, and the time is that of one of them.
  StepTime time_batch(double times) {
    double tokens = 0, decode_tokens = 0;
    for (const Chunk& chunk : batch_) (chunk.is_decode() ? decode_tokens : tokens) += chunk.tokens * chunk.requests;
    const double waves = std::clamp(std::max(decode_tokens, std::ceil(tokens / design_.arch.fabric.wave_tokens)), 1.0,
                                    static_cast<double>(design_.stages.size()));
    for (Chunk& chunk : batch_) chunk.requests /= waves;
    StepTime time = timer_.step(batch_);
    double received_ns = 0, passing_ns = 0;  // A wave on a link holds both the stage that it leaves and the next.
    for (const Stage& stage : design_.stages) {
      const Transfers::Cost send =
          transfers_.send(stage, static_cast<int>(std::ceil((tokens + decode_tokens) / waves)));
      const double send_ns = send.cycles * 1e3 / design_.arch.clock_mhz;
      passing_ns = std::max(passing_ns, std::exchange(received_ns, send_ns) + send_ns);
      time.by_cause_ns[kLinks] += send_ns;
      time.link_bytes += send.link_bytes / design_.arch.die.group;
    }
    // The waves follow each other, and the last wave of the batch before, at the pace of the slowest stage. Only a
    // prompt's last wave runs the head.
    for (Chunk& chunk : batch_) chunk.samples = chunk.is_decode();
    const double apart_ns = design_.stages.size() > 1 ? timer_.slowest_stage_ns(batch_) + passing_ns : 0;
    const double last_ends_ns = std::max(time.ns(), drain_ns_ + apart_ns) + (waves - 1) * apart_ns;
    time.by_cause_ns[kOtherTokens] += std::max(waves * apart_ns - time.ns(), 0.0);
    drain_ns_ = last_ends_ns - time.ns();
    batch_.clear();
    totals_.waves += times * waves;
    totals_.steps.add(time, times * waves);
    return time;
  }

  // On dies of their own, the prompts run ahead of the decoding clock.
  void prefill_apart() {
    prefill_ns_ = std::max(prefill_ns_, now_ns_);
    if (prefilling_.empty()) send_admitted();
    for (; !prefilling_.empty(); send_admitted()) {
      const int ended = add_prompts(token_budget());
      prefill_ns_ += time_batch(1).ns();
      end_prompts(ended, prefill_ns_ + drain_ns_);
    }
  }

  Chunk decode_chunk(int64_t steps) const {
    const auto count = static_cast<double>(decodes());
    const double mean_made = static_cast<double>(decoding_made_ + decodes() * steps_) / count;
    const double position = workload_.input_tokens + mean_made - 1 + static_cast<double>(steps - 1) / 2;
    const auto spread = static_cast<double>(std::abs(decoding_.front().made - decoding_.back().made) + steps);
    return {.position = position, .requests = count, .spread = std::min(spread, 2 * position + 1)};
  }

  // The steps until a request ends, joins or is pre-empted. A window bends the cost, so a long reply takes several
  // runs.
  int64_t like_steps() const {
    constexpr int kRunsPerReply = 8;
    if (!prefilling_.empty() || !admitted_.empty()) return 1;
    int64_t steps = std::min<int64_t>(workload_.output_tokens - made(decoding_.front()),
                                      ceil_div(workload_.output_tokens, kRunsPerReply));
    if (running_ > at_once_) steps = std::min(steps, spare_tokens() / decodes() + 1);
    if (!joining_.empty()) {
      const double until_ready = (joining_.front().ready_ns - now_ns_) / timer_.step(decode_chunk(1)).ns();
      steps = static_cast<int64_t>(std::min(static_cast<double>(steps), std::ceil(until_ready)));
    }
    return std::max<int64_t>(steps, 1);
  }

  void step() {
    if (decoding_.empty() && prefilling_.empty()) {
      if (!joining_.empty()) now_ns_ = std::max(now_ns_, joining_.front().ready_ns);
      return send_admitted();
    }
    const int64_t steps = like_steps();
    if (!decoding_.empty()) batch_.push_back(decode_chunk(steps));
    const int ended = add_prompts(token_budget() - decodes());
    const StepTime time = time_batch(static_cast<double>(steps));
    now_ns_ += static_cast<double>(steps) * time.ns();
    totals_.decode_gaps.add(time, static_cast<double>(steps * decodes()));
    steps_ += steps;
    made_tokens_ += steps * decodes();
    end_prompts(ended, now_ns_ + drain_ns_);
    send_admitted();
  }

  void join() {
    decoding_.push_back({.made = joining_.front().made - steps_});
    decoding_made_ += decoding_.back().made;
    joining_.pop_front();
  }

  void release(const Request& request) {
    decoding_made_ -= request.made;
    made_tokens_ -= made(request);
    --running_;
  }

  void finish() {
    release(decoding_.front());
    decoding_.pop_front();
    paging_.note_reply(workload_.output_tokens);
    totals_.replies_ns += now_ns_;
    if (unsent_ == 0) return;
    --unsent_;
    totals_.first_tokens_ns -= now_ns_;
    queued_.push_back({.cached = workload_.cached_tokens});
  }

  void preempt() {
    release(decoding_.back());
    queued_.push_front({.made = made(decoding_.back())});
    decoding_.pop_back();
    ++totals_.preemptions;
  }

  const Design& design_;
  Workload workload_;
  GpuPipelineTimer timer_;
  Transfers transfers_;
  PagingPolicy paging_;
  int at_once_;
  double hand_over_ns_;

  int64_t unsent_;
  std::deque<Request> queued_, admitted_, prefilling_, joining_, decoding_;
  std::vector<Chunk> batch_;
  int64_t running_ = 0, steps_ = 0;
  int64_t made_tokens_ = 0;    // By the running requests.
  int64_t decoding_made_ = 0;  // The sum of `made` in `decoding_`.
  bool is_one_resuming_ = false;
  double now_ns_ = 0, prefill_ns_ = 0;
  double drain_ns_ = 0;  // How long the last wave of the latest batch runs on into the next batch.
  Totals totals_;
};

Totals replay(const Design& design, const Workload& workload) {
  const auto with = [&](int requests_per_user) {
    Workload shorter = workload;
    shorter.requests_per_user = requests_per_user;
    return Replay(design, shorter).run();
  };
  constexpr int kHalf = kReplayedRequestsPerUser / 2;
  if (workload.requests_per_user <= kReplayedRequestsPerUser + kHalf) return with(workload.requests_per_user);
  const double halves = static_cast<double>(workload.requests_per_user - kHalf) / kHalf;
  return Totals().add(with(kReplayedRequestsPerUser), halves).add(with(kHalf), 1 - halves);
}

}  // namespace

Performance estimate_gpu(const Design& design, const Workload& workload) {
  const Totals totals = replay(design, workload);
  const HandOver hand_over = hand_over_of(design, workload);
  const auto requests = static_cast<double>(workload.requests());
  Performance performance{.ttft_ms = totals.first_tokens_ns / requests / 1e6,
                          .simulated_s = totals.ns / 1e9,
                          .cycles = std::llround(totals.ns / 1e3 * design.arch.clock_mhz),
                          .preemptions = totals.preemptions};
  if (const double gaps = requests * (workload.output_tokens - 1); gaps > 0) {
    auto& causes = performance.tpot_by_cause_us.emplace();
    for (int cause = 0; cause < kCauseCount; ++cause)
      causes[cause] = totals.decode_gaps.by_cause_ns[cause] / gaps / 1e3;
    causes[kLinks] += hand_over.ns * requests / gaps / 1e3;
    causes[kOtherTokens] += std::max(totals.replies_ns / gaps / 1e3 - performance.tpot_us(), 0.0);
  }
  const double gpus = design.arch.die.group;
  performance.activity = Activity{.waves = totals.waves,
                                  .pcie_bytes = requests * static_cast<double>(pcie_bytes(design, workload)),
                                  .link_bytes = gpus * totals.steps.link_bytes + requests * hand_over.link_bytes,
                                  .gpu_working_s = gpus * totals.steps.working_ns / design.arch.fabric.stages / 1e9};
  return performance;
}

}  // namespace hardwire
