#include "runtime/engine/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace hardwire {
namespace {

constexpr int kMostResetsInARow = 8;

// A free list that is taken from the back, and so gives 0 first.
std::vector<int> all_free(int count) {
  std::vector<int> list(count);
  std::iota(list.rbegin(), list.rend(), 0);
  return list;
}

// What the card must say of a request's next token.
registers::Outcome outcome_of(const Request& request, int token) {
  if (std::ranges::count(request.stop_ids, token) > 0) return registers::kStopId;
  return request.max_tokens == 1 ? registers::kLimit : registers::kToken;
}

}  // namespace

Engine::Engine(Bus& bus, const Design& design, int log2_ring_entries)
    : bus_(bus),
      design_(design),
      driver_(bus, design, log2_ring_entries),
      slots_(design.arch.host.slots),
      free_slots_(all_free(design.arch.host.slots)),
      free_pages_(all_free(design.kv.pages)) {}

RequestId Engine::submit(Request request, Listener listener) {
  check_request(design_, request);
  const RequestId id = next_id_++;
  enqueue({id, std::move(request), std::move(listener)});
  admit();
  return id;
}

void Engine::cancel(RequestId id) {
  if (queue_.contains(id)) {
    const Unfinished queued = dequeue(id);
    admit();
    queued.listener({.request = id, .finish = Finish::kCancelled, .time = now()});
    return;
  }
  for (int slot = 0; slot < std::ssize(slots_); ++slot) {
    if (!slots_[slot] || slots_[slot]->id != id || slots_[slot]->cancelled) continue;
    slots_[slot]->cancelled = true;
    use_driver([&] { driver_.cancel(slot); });
  }
}

void Engine::step(BusTime until) {
  if (idle()) return;
  std::optional<registers::Completion> completion;
  use_driver([&] { completion = driver_.next_completion(until); });
  if (completion) {
    resets_in_a_row_ = 0;
    deliver(*completion);
  } else if (trouble_) {
    recover();
  }
}

void Engine::run() {
  while (!idle()) step();
}

void Engine::run_until(BusTime time) {
  while (now() < time) {
    if (idle()) {
      bus_.wait_for_interrupt(time);
    } else {
      step(time);
    }
  }
}

Load Engine::load() const {
  return {static_cast<int>(queue_.size()), static_cast<int>(slots_.size() - free_slots_.size()), prompt_tokens_,
          output_tokens_};
}

void Engine::enqueue(Unfinished waiting) {
  prompt_tokens_ += std::ssize(waiting.request.prompt);
  output_tokens_ += waiting.request.max_tokens;
  const RequestId id = waiting.id;
  queue_.emplace(id, std::move(waiting));
}

Engine::Unfinished Engine::dequeue(RequestId id) {
  Unfinished waiting = std::move(queue_.extract(id).mapped());
  prompt_tokens_ -= std::ssize(waiting.request.prompt);
  output_tokens_ -= waiting.request.max_tokens;
  return waiting;
}

// A request gets all its pages at once, so that none can stall for a page. Nothing overtakes, so none can starve.
void Engine::admit() {
  while (!queue_.empty() && !free_slots_.empty() && !trouble_) {
    Unfinished& oldest = queue_.begin()->second;
    const int needed = design_.kv.pages_for(std::ssize(oldest.request.prompt), oldest.request.max_tokens);
    if (needed > free_pages()) return;
    const int slot = free_slots_.back();
    slots_[slot] = Running{std::move(oldest), {free_pages_.rbegin(), free_pages_.rbegin() + needed}};
    queue_.erase(queue_.begin());
    free_slots_.pop_back();
    free_pages_.resize(free_pages() - needed);
    const Request& request = slots_[slot]->request;
    use_driver([&] {
      driver_.generate(slot, slots_[slot]->pages, request.prompt, request.max_tokens, request.stop_ids,
                       sampling_of(request));
    });
  }
}

Engine::Running Engine::release(int slot) {
  Running ended = *std::exchange(slots_[slot], std::nullopt);
  free_slots_.push_back(slot);
  free_pages_.insert(free_pages_.end(), ended.pages.rbegin(), ended.pages.rend());
  if (!ended.answered) prompt_tokens_ -= std::ssize(ended.request.prompt);
  output_tokens_ -= ended.request.max_tokens;
  return ended;
}

// Listeners rely on all this, and a card that broke it could keep a request running for ever.
void Engine::check(const registers::Completion& completion) const {
  if (completion.outcome == registers::kRejected) {
    throw CardError(fmt::format("the card rejected the request in slot {}. {}", completion.slot,
                                meaning(static_cast<registers::Fault>(completion.value))));
  }
  if (completion.slot >= slots_.size() || !slots_[completion.slot]) {
    throw CardError(fmt::format("the card sent a completion for slot {}, which holds no request", completion.slot));
  }
  const Running& running = *slots_[completion.slot];
  if (running.cancelled && completion.outcome == registers::kCancelled) return;
  if (int64_t{completion.value} >= design_.program.vocabulary) {
    throw CardError(fmt::format("the card sent token {}, and the vocabulary ends at {}", completion.value,
                                design_.program.vocabulary - 1));
  }
  const uint32_t due = outcome_of(running.request, static_cast<int>(completion.value));
  if (completion.outcome != due) {
    throw CardError(fmt::format("the card sent outcome {} for slot {}, where {} was due", completion.outcome,
                                completion.slot, due));
  }
}

void Engine::deliver(const registers::Completion& completion) {
  check(completion);
  Running& running = *slots_[completion.slot];
  Output output{.request = running.id, .time = now()};
  if (!running.cancelled) output.token = completion.value;
  if (completion.outcome == registers::kToken) {
    if (!std::exchange(running.answered, true)) prompt_tokens_ -= std::ssize(running.request.prompt);
    running.request.prompt.push_back(static_cast<int>(completion.value));
    --running.request.max_tokens;
    --output_tokens_;
    if (output.token) running.listener(output);
    return;
  }

  // The card may have finished before a cancellation reached it.
  if (running.cancelled) {
    output.finish = Finish::kCancelled;
  } else {
    output.finish = completion.outcome == registers::kStopId ? Finish::kStopId : Finish::kLimit;
  }
  const Running ended = release(static_cast<int>(completion.slot));
  admit();
  ended.listener(output);
}

// Trouble is only noted here, so that submit() and cancel() always succeed. The next step() deals with it.
template <typename Call>
void Engine::use_driver(const Call& call) {
  if (trouble_) return;
  try {
    call();
  } catch (const CardError& error) {
    trouble_ = error;
  }
}

void Engine::recover() {
  if (resets_in_a_row_ == kMostResetsInARow) {
    throw CardError(fmt::format("{} resets in a row did not help: {}", kMostResetsInARow, trouble_->what()));
  }
  const CardError cause = *std::exchange(trouble_, std::nullopt);
  bool refused = false;
  use_driver([&] { refused = !driver_.reset(); });
  if (refused) {
    trouble_ = cause;
    throw CardError(bus_.link_up() ? cause.what() : "the card has been removed");
  }
  ++resets_in_a_row_;
  if (trouble_) return;
  driver_.recoveries.resubmitted += std::ranges::count_if(slots_, [](auto& slot) { return slot && !slot->cancelled; });
  take_back_running();
  admit();
}

// Into the queue, where their ids put them first. Listeners hear of cancellations last, since they may submit.
void Engine::take_back_running() {
  std::vector<Running> cancelled;
  for (int slot = 0; slot < std::ssize(slots_); ++slot) {
    if (!slots_[slot]) continue;
    if (slots_[slot]->cancelled) {
      cancelled.push_back(release(slot));
    } else {
      enqueue(release(slot));
    }
  }
  for (const Running& ended : cancelled) {
    ended.listener({.request = ended.id, .finish = Finish::kCancelled, .time = now()});
  }
}

}  // namespace hardwire
