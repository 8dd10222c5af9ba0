// Turns the requests in the card's slots into waves for the core, and the waves that come back into completions.
//
// Whenever the core is ready, the dispatcher visits the slots round-robin and takes each slot's ready tokens until the
// wave is full, passing over decode tokens once it has its WaveShare. Starting the wave takes
// dispatch_cycles. A slot's ready tokens are the remainder of its prompt, or its newest sampled token. A slot stalls
// while its KV pages are full, or two of its completions wait for the host.
//
// A GPU batches continuously instead: decode tokens first, then chunks of prompts, each in order of arrival.
//
// With a second pipeline for prompts, a request's first token waits until its KV has been handed over.
//
// With speculation, a slot's newest token waits for its proposals, and then they all enter one wave and all sample. The
// step keeps the proposals up to the first that differs from the sampled token, and the slot's position moves back
// there.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <systemc>
#include <vector>

#include "models/image/design.h"
#include "models/support/random.h"
#include "models/timing/dispatch.h"
#include "rtl/spec/registers.h"
#include "sim/card/core.h"
#include "sim/card/decode_gaps.h"
#include "sim/card/job.h"
#include "sim/card/speculator.h"
#include "sim/card/throttle.h"

namespace hardwire {

class Dispatcher : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Dispatcher);

  // `executor` may be null.
  Dispatcher(const sc_core::sc_module_name& name, const Design& design, Core& core, Executor* executor);

  bool taken(int slot) const { return slots_[slot].job || slots_[slot].in_flight > 0; }
  void begin(int slot, Job job);
  void add_page(int slot, int page);
  void cancel(int slot);
  void drop_all();  // Ends every request without a completion.
  bool busy() const;

  void retire(Wave wave);

  bool has_completion() const { return !completions_.empty(); }
  const sc_core::sc_event& completed() const { return completed_; }
  registers::Completion take_completion();

  const DecodeGaps& decode_gaps() const { return gaps_; }
  const Core* draft_core() const { return speculator_ ? speculator_->draft_core() : nullptr; }

 private:
  struct Slot {
    std::optional<Job> job;
    bool cancelled = false;
    int next_position = 0;
    int in_flight = 0;          // Tokens in the core.
    bool moving_kv = false;     // A KV handover also counts in `in_flight`.
    int64_t moving_cycles = 0;  // The handover's length, which the next gap includes.
    bool drafting =
        false;  // The newest token waits for the speculator, which also counts in `in_flight`, or for a page.
    int64_t drafting_cycles = 0;
    std::vector<int> proposals;  // For the next step.
    int unsent = 0;              // Completions not yet written to the ring.
    // Cycles at which the newest token came back, was no longer held up by the host, and started.
    int64_t returned = 0, released = 0, started = 0;
    int64_t throttled = 0;  // Throttle::cycles_held() at `released`; once started, the cycles held since.

    bool running() const { return job && !cancelled; }
    bool in_prompt() const { return next_position < job->prompt_tokens; }
    int ready_tokens() const { return static_cast<int>(job->tokens.size()) - (drafting ? 1 : 0) - next_position; }
  };

  int64_t count_running() const;
  bool pages_are_full(const Slot& slot) const;
  bool is_ready(const Slot& slot, int pipeline) const;
  bool take_tokens(int index, Wave& wave);
  void speculate(int index);
  Wave round_robin(int pipeline, int64_t decodes_left);
  Wave decodes_first(int pipeline, int64_t decodes_left);
  void dispatch();
  void dispatch_to(int pipeline);
  void hand_over_kv(int index);
  WaveToken next_token(int index, int id, KvReuse reuse);
  bool throttled();
  void retire_tokens(const Wave& wave);
  void release(Slot& slot);
  void count_gap(const WaveToken& token);
  bool accepts(const WaveToken& token, int sampled);
  void retire_sample(const WaveToken& token);
  void complete(int slot, registers::Outcome outcome, int token = 0);
  void wake();
  int64_t next_edge() const { return next_edge_of(period_ticks_); }

  const Design& design_;
  Core& core_;
  Executor* executor_;
  const uint64_t period_ticks_;
  std::vector<Slot> slots_;
  std::vector<int> by_arrival_;  // Every slot with a request, and some whose requests have ended.
  int turn_ = 0;                 // The slot after the last that gave a token.
  std::deque<registers::Completion> completions_;
  DecodeGaps gaps_;
  Throttle throttle_;
  WaveShare share_;
  const KvStream kv_stream_;
  int64_t running_ = 0;  // Requests, as of the wave that is being formed.
  std::unique_ptr<Speculator> speculator_;
  Random acceptance_draw_;  // Stands in for the comparison of tokens in a run without values.
  int waves_in_core_ = 0;
  Wave held_wave_;  // Back from the core, and held by the throttle.
  int64_t held_since_ = 0;
  sc_core::sc_event work_, completed_;
};

}  // namespace hardwire
