#include "sim/card/dispatcher.h"

#include <algorithm>
#include <utility>

#include "sim/execute/executor.h"
#include "sim/kernel/kernel.h"

namespace hardwire {
namespace {

// Room for two completions lets a token start while its own completion is still on its way out.
constexpr int kCompletionsPerSlot = 2;

}  // namespace

Dispatcher::Dispatcher(const sc_core::sc_module_name& name, const Design& design, Core& core, Executor* executor)
    : sc_module(name),
      design_(design),
      core_(core),
      executor_(executor),
      period_ticks_(clock_period(design).value()),
      slots_(design.arch.host.slots),
      throttle_(design, core.activity()),
      share_(std::ssize(design.stages)),
      kv_stream_(design),
      acceptance_draw_(design.arch.seed) {
  if (design.arch.proposed_tokens() > 0) speculator_ = std::make_unique<Speculator>("speculator", design, executor);
  SC_METHOD(dispatch);
  sensitive << work_;
  for (int pipeline = 0; pipeline < core.pipelines(); ++pipeline) sensitive << core.became_ready(pipeline);
  dont_initialize();
}

void Dispatcher::begin(int slot, Job job) {
  const int start = job.start_position;
  slots_[slot] = {.job = std::move(job), .next_position = start, .unsent = slots_[slot].unsent};
  std::erase_if(by_arrival_, [&](int other) { return other == slot || !slots_[other].job; });
  by_arrival_.push_back(slot);
  if (design_.draft) speculate(slot);  // The draft model runs the prompt too.
  wake();
}

void Dispatcher::add_page(int index, int page) {
  Slot& slot = slots_[index];
  if (!slot.job || std::ssize(slot.job->pages) == design_.kv.pages) return;
  const bool was_full = pages_are_full(slot);
  slot.job->pages.push_back(page);
  if (was_full) slot.drafting && !slot.cancelled ? speculate(index) : wake();
}

bool Dispatcher::pages_are_full(const Slot& slot) const {
  return slot.next_position == std::ssize(slot.job->pages) * design_.kv.page_tokens;
}

// The host may reuse the pages as soon as it sees the completion, so the completion waits until the slot's tokens have
// left the core.
void Dispatcher::cancel(int slot) {
  if (!slots_[slot].job) return;
  slots_[slot].cancelled = true;
  if (speculator_) speculator_->stop(slot);
  if (slots_[slot].in_flight == 0) complete(slot, registers::kCancelled);
}

void Dispatcher::drop_all() {
  for (int slot = 0; speculator_ && slot < std::ssize(slots_); ++slot) speculator_->stop(slot);
  for (Slot& slot : slots_) slot = {.in_flight = slot.in_flight};
  completions_.clear();
}

bool Dispatcher::busy() const {
  return std::ranges::any_of(slots_, [](const Slot& slot) { return slot.in_flight > 0; });
}

int64_t Dispatcher::count_running() const {
  return std::ranges::count_if(by_arrival_, [&](int index) { return slots_[index].running(); });
}

void Dispatcher::dispatch() {
  try {
    for (int pipeline = 0; pipeline < core_.pipelines(); ++pipeline) dispatch_to(pipeline);
  } catch (...) {
    Kernel::fail();
  }
}

bool Dispatcher::is_ready(const Slot& slot, int pipeline) const {
  return slot.running() && slot.ready_tokens() > 0 && !slot.moving_kv && slot.unsent < kCompletionsPerSlot &&
         !pages_are_full(slot) && pipeline == (slot.in_prompt() ? core_.pipelines() - 1 : 0);
}

// False if the wave has no room for the slot. A step is never divided between waves.
bool Dispatcher::take_tokens(int index, Wave& wave) {
  Slot& slot = slots_[index];
  const Job& job = *slot.job;
  const int room = design_.arch.fabric.wave_tokens - static_cast<int>(wave.size());
  const auto proposed = static_cast<int>(slot.proposals.size());
  if (room <= proposed) return false;
  const int known = std::min(slot.ready_tokens(), room);
  KvReuse reuse = kv_stream_.reuse(known + proposed, running_);
  if (slot.next_position == job.start_position && job.start_position > 0)
    reuse.hot = 0;  // A cached prefix starts cold.
  slot.started = next_edge();
  slot.throttled = throttle_.cycles_held(slot.started) - slot.throttled;
  for (int taken = 0; taken < known; ++taken) wave.push_back(next_token(index, job.tokens[slot.next_position], reuse));
  core_.activity().speculation.proposed += proposed;
  for (const int id : std::exchange(slot.proposals, {})) {
    wave.back().proposal = id;
    wave.push_back(next_token(index, id, reuse));
    wave.back().is_proposed = true;
  }
  return true;
}

// The proposals must fit the reply's limit, and the pages that the slot holds.
void Dispatcher::speculate(int index) {
  Slot& slot = slots_[index];
  if (!speculator_ || !slot.running()) return;
  slot.drafting = true;
  if (pages_are_full(slot)) return;
  const Job& job = *slot.job;
  const int end =
      std::min(static_cast<int>(job.pages.size()) * design_.kv.page_tokens, job.prompt_tokens + job.max_tokens - 1);
  const int count = slot.in_prompt() ? 0 : std::min(design_.arch.proposed_tokens(), end - slot.next_position - 1);
  ++slot.in_flight;
  speculator_->propose(index, job, count, count_running(),
                       [this, index, began = next_edge()](std::vector<int> proposals) {
                         Slot& own = slots_[index];
                         own.drafting = false;
                         own.drafting_cycles = next_edge() - began;
                         own.proposals = std::move(proposals);
                         --own.in_flight;
                         release(own);
                         if (own.cancelled) cancel(index);
                         wake();
                       });
}

Wave Dispatcher::round_robin(int pipeline, int64_t decodes_left) {
  const int count = static_cast<int>(slots_.size());
  Wave wave;
  for (int visit = 0, index = turn_; visit < count; ++visit, index = index + 1 < count ? index + 1 : 0) {
    const Slot& slot = slots_[index];
    if (is_ready(slot, pipeline) && (slot.in_prompt() || decodes_left-- > 0) && !take_tokens(index, wave)) break;
  }
  if (!wave.empty()) turn_ = (wave.back().slot + 1) % count;
  return wave;
}

Wave Dispatcher::decodes_first(int pipeline, int64_t decodes_left) {
  Wave wave;
  for (const bool prompts : {false, true}) {
    for (const int index : by_arrival_) {
      const Slot& slot = slots_[index];
      if (is_ready(slot, pipeline) && slot.in_prompt() == prompts && (prompts || decodes_left-- > 0))
        take_tokens(index, wave);
    }
  }
  return wave;
}

void Dispatcher::dispatch_to(int pipeline) {
  if (!core_.ready(pipeline) || throttled()) return;
  for (WaveToken& token : held_wave_) token.cycles_by_cause[kPowerCap] += next_edge() - held_since_;
  retire_tokens(std::exchange(held_wave_, {}));

  running_ = count_running();
  const int64_t decodes = share_.most_decode_tokens(running_);
  Wave wave = design_.arch.is_gpu() ? decodes_first(pipeline, decodes) : round_robin(pipeline, decodes);
  if (wave.empty()) return;
  if (pipeline == 0) share_.start_wave(running_);
  throttle_.charge(wave, next_edge());
  ++waves_in_core_;
  core_.start(pipeline, std::move(wave));
}

bool Dispatcher::throttled() {
  if (!throttle_.holds(next_edge())) return false;
  work_.notify(sc_core::sc_time::from_value(throttle_.release_cycle() * period_ticks_) - sc_core::sc_time_stamp());
  return true;
}

WaveToken Dispatcher::next_token(int index, int id, KvReuse reuse) {
  Slot& slot = slots_[index];
  const Job& job = *slot.job;
  const int position = slot.next_position++;
  ++slot.in_flight;
  WaveToken token{.slot = index, .position = position, .samples = position + 1 >= job.prompt_tokens, .reuse = reuse};
  if (executor_ != nullptr) token.values = executor_->begin(id, position, job.pages, job.sampling, index, job.adapter);
  return token;
}

// The throttle can hold only the newest wave, since that wave could not start until the earlier waves were released.
void Dispatcher::retire(Wave wave) {
  throttle_.charge_bytes();
  if (--waves_in_core_ == 0 && throttled()) {
    held_wave_ = std::move(wave);
    held_since_ = next_edge();
  } else {
    retire_tokens(wave);
    wake();
  }
}

void Dispatcher::retire_tokens(const Wave& wave) {
  for (const WaveToken& token : wave) {
    Slot& slot = slots_[token.slot];
    --slot.in_flight;
    if (slot.cancelled) {
      cancel(token.slot);
    } else if (slot.job && token.samples && token.position < slot.next_position) {  // Not after a rejection.
      retire_sample(token);
    }
  }
}

void Dispatcher::release(Slot& slot) {
  slot.released = next_edge();
  slot.throttled = throttle_.cycles_held(slot.released);
}

// A step's time all counts before its first token.
void Dispatcher::count_gap(const WaveToken& token) {
  Slot& slot = slots_[token.slot];
  ++gaps_.count;
  if (speculator_) ++(token.is_proposed ? core_.activity().speculation.accepted : core_.activity().speculation.steps);
  if (token.is_proposed) return;
  for (int cause = 0; cause < kCauseCount; ++cause) gaps_.cycles[cause] += token.cycles_by_cause[cause];
  gaps_.cycles[kLinks] += slot.moving_cycles;
  gaps_.cycles[kDrafting] += slot.drafting_cycles;
  gaps_.cycles[kHost] += slot.released - slot.returned - std::exchange(slot.moving_cycles, 0) - slot.drafting_cycles;
  gaps_.cycles[kPowerCap] += slot.throttled;
  gaps_.cycles[kOtherTokens] += slot.started - slot.released - slot.throttled;
}

// Whether the next position's proposal stands. Values steer a step's length only here.
bool Dispatcher::accepts(const WaveToken& token, int sampled) {
  if (!token.proposal) return false;
  const bool is_right = executor_ != nullptr ? sampled == *token.proposal
                                             : acceptance_draw_.uniform() < design_.arch.speculation.acceptance;
  if (!is_right) ++core_.activity().speculation.rejected;
  return is_right;
}

void Dispatcher::retire_sample(const WaveToken& token) {
  Slot& slot = slots_[token.slot];
  Job& job = *slot.job;
  if (token.position >= job.prompt_tokens) count_gap(token);
  slot.returned = next_edge();
  release(slot);

  const int id = executor_ != nullptr ? executor_->sampled(*token.values) : 0;
  job.tokens.push_back(id);
  if (std::ranges::count(job.stop_ids, id) > 0) {
    complete(token.slot, registers::kStopId, id);
  } else if (std::ssize(job.tokens) == job.prompt_tokens + job.max_tokens) {
    complete(token.slot, registers::kLimit, id);
  } else {
    complete(token.slot, registers::kToken, id);
    if (accepts(token, id)) return;
    slot.next_position = token.position + 1;
    core_.pipelines() > 1 && token.position < job.prompt_tokens ? hand_over_kv(token.slot) : speculate(token.slot);
  }
}

void Dispatcher::hand_over_kv(int index) {
  slots_[index].moving_kv = true;
  ++slots_[index].in_flight;
  const Job& job = *slots_[index].job;
  core_.links().hand_over_kv(job.prompt_tokens - job.start_position, [this, index] {
    Slot& slot = slots_[index];
    slot.moving_kv = false;
    slot.moving_cycles = next_edge() - slot.returned;
    --slot.in_flight;
    release(slot);
    slot.cancelled ? cancel(index) : speculate(index);
    wake();
  });
}

void Dispatcher::complete(int slot, registers::Outcome outcome, int token) {
  completions_.push_back(
      {.value = static_cast<uint32_t>(token), .slot = static_cast<uint32_t>(slot), .outcome = outcome});
  ++slots_[slot].unsent;
  if (outcome != registers::kToken) slots_[slot].job.reset();
  completed_.notify(sc_core::SC_ZERO_TIME);
}

registers::Completion Dispatcher::take_completion() {
  const registers::Completion completion = completions_.front();
  completions_.pop_front();
  if (Slot& slot = slots_[completion.slot]; slot.unsent-- == kCompletionsPerSlot) {
    release(slot);
    wake();
  }
  return completion;
}

void Dispatcher::wake() {
  work_.notify(sc_core::sc_time::from_value(next_edge() * period_ticks_) - sc_core::sc_time_stamp());
}

}  // namespace hardwire
