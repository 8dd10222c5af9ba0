#include "sim/card/speculator.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "models/timing/speculation.h"
#include "sim/execute/executor.h"
#include "sim/kernel/kernel.h"

namespace hardwire {

// A copy that reaches the end of the text goes on with its own tokens, as a repetition would.
std::vector<int> look_up_ngram(std::span<const int> text, int length, int count) {
  if (std::ssize(text) <= length) return {};
  const auto found = std::ranges::find_end(text.first(text.size() - 1), text.last(length));
  if (found.empty()) return {};
  const std::span<const int> sequel(found.end(), text.end());
  std::vector<int> proposals(count);
  for (size_t i = 0; i < proposals.size(); ++i) proposals[i] = sequel[i % sequel.size()];
  return proposals;
}

Speculator::Speculator(const sc_core::sc_module_name& name, const Design& design, Executor* executor)
    : sc_module(name),
      design_(design),
      has_values_(executor != nullptr),
      draft_executor_(has_values_ ? executor->draft() : nullptr),
      period_ticks_(clock_period(design).value()),
      slots_(design.arch.host.slots) {
  if (design.draft) {
    draft_core_ = std::make_unique<Core>("draft_core", *design.draft, CardHooks{.executor = draft_executor_},
                                         [this](const Wave& wave) { retire(wave); });
    SC_METHOD(dispatch);
    sensitive << work_ << draft_core_->became_ready(0);
    dont_initialize();
  }
  SC_METHOD(deliver);
  sensitive << due_;
  dont_initialize();
}

void Speculator::propose(int index, const Job& job, int count, int64_t running, Done done) {
  running_ = running;
  Slot& slot = slots_[index];
  const auto newest = static_cast<int>(job.tokens.size()) - 1;
  slot.done = std::move(done);
  if (!draft_core_) {
    slot.proposals =
        has_values_ ? look_up_ngram(job.tokens, design_.arch.speculation.ngram, count) : std::vector<int>(count);
    lookup_free_ = std::max(lookup_free_, next_edge()) + lookup_cycles(newest);
    return finish_at(lookup_free_, index);
  }
  // The KV of rejected proposals is rolled back by running those positions again.
  slot.next_position = newest < job.prompt_tokens ? job.start_position : std::min(slot.next_position, newest);
  slot.last_position = newest + std::max(count - 1, 0);
  slot.count = count;
  slot.job = &job;
  notify_at(work_, next_edge());
}

void Speculator::stop(int index) {
  Slot& slot = slots_[index];
  if (std::exchange(slot.job, nullptr) != nullptr && slot.in_flight == 0) finish_at(next_edge(), index);
}

void Speculator::dispatch() {
  try {
    if (!draft_core_->ready(0)) return;
    Wave wave;
    const auto count = static_cast<int>(slots_.size());
    for (int visit = 0; visit < count; ++visit) take_tokens((turn_ + visit) % count, wave);
    if (wave.empty()) return;
    turn_ = (wave.back().slot + 1) % count;
    draft_core_->start(0, std::move(wave));
  } catch (...) {
    Kernel::fail();
  }
}

void Speculator::take_tokens(int index, Wave& wave) {
  Slot& slot = slots_[index];
  if (slot.job == nullptr) return;
  const Job& job = *slot.job;
  const auto known = static_cast<int>(job.tokens.size());
  const int end = std::min(known + static_cast<int>(slot.proposals.size()), slot.last_position + 1);
  const int run = std::min(end - slot.next_position, design_.arch.fabric.wave_tokens - static_cast<int>(wave.size()));
  const KvReuse reuse = KvStream(*design_.draft).reuse(run, running_);
  for (int taken = 0; taken < run; ++taken, ++slot.in_flight) {
    const int position = slot.next_position++;
    WaveToken& token = wave.emplace_back(WaveToken{
        .slot = index, .position = position, .samples = slot.count > 0 && position + 1 >= known, .reuse = reuse});
    if (draft_executor_ == nullptr) continue;
    const int id = position < known ? job.tokens[position] : slot.proposals[position - known];
    token.values = draft_executor_->begin(id < design_.draft->program.vocabulary ? id : 0, position, job.pages,
                                          job.sampling, index);
  }
}

void Speculator::retire(const Wave& wave) {
  for (const WaveToken& token : wave) {
    Slot& slot = slots_[token.slot];
    if (token.samples) {
      const int id = draft_executor_ != nullptr ? draft_executor_->sampled(*token.values) : 0;
      slot.proposals.push_back(id < design_.program.vocabulary ? id : 0);
    }
    if (--slot.in_flight > 0 || (slot.job != nullptr && slot.next_position <= slot.last_position)) continue;
    slot.job = nullptr;
    finish_at(next_edge() + draft_round_trip_cycles(design_.arch), token.slot);
  }
}

void Speculator::finish_at(int64_t cycle, int slot) {
  ready_.emplace(cycle, slot);
  notify_at(due_, ready_.begin()->first);
}

void Speculator::deliver() {
  while (!ready_.empty() && ready_.begin()->first <= next_edge()) {
    Slot& slot = slots_[ready_.extract(ready_.begin()).mapped()];
    std::exchange(slot.done, {})(std::exchange(slot.proposals, {}));
  }
  if (!ready_.empty()) notify_at(due_, ready_.begin()->first);
}

void Speculator::notify_at(sc_core::sc_event& event, int64_t cycle) const {
  event.notify(sc_core::sc_time::from_value(cycle * period_ticks_) - sc_core::sc_time_stamp());
}

}  // namespace hardwire
