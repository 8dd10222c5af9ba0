#include "runtime/engine/engine.h"

#include <fmt/core.h>

#include <numeric>
#include <utility>

namespace hardwire {
namespace {

// A free list that is taken from the back, and so gives 0 first.
std::vector<int> all_free(int count) {
  std::vector<int> list(count);
  std::iota(list.rbegin(), list.rend(), 0);
  return list;
}

}  // namespace

Engine::Engine(Bus& bus, const Design& design)
    : bus_(bus),
      design_(design),
      driver_(bus, design),
      slots_(design.arch.host.slots),
      free_slots_(all_free(design.arch.host.slots)),
      free_pages_(all_free(design.kv.pages)) {}

RequestId Engine::submit(Request request, Listener listener) {
  check_request(design_, request);
  const RequestId id = next_id_++;
  queue_.emplace(id, Queued{std::move(request), std::move(listener)});
  admit();
  return id;
}

void Engine::cancel(RequestId id) {
  if (const auto queued = queue_.extract(id)) {
    admit();
    queued.mapped().listener({.request = id, .finish = Finish::kCancelled, .time = bus_.now()});
    return;
  }
  for (int slot = 0; slot < std::ssize(slots_); ++slot) {
    if (!slots_[slot] || slots_[slot]->id != id || slots_[slot]->cancelled) continue;
    slots_[slot]->cancelled = true;
    driver_.cancel(slot);
  }
}

void Engine::step(BusTime until) {
  if (idle()) return;
  if (const auto completion = driver_.next_completion(until)) deliver(*completion);
}

void Engine::run() {
  while (!idle()) step();
}

// A request gets all its pages at once, so that none can stall for a page. Nothing overtakes, so none can starve.
void Engine::admit() {
  while (!queue_.empty() && !free_slots_.empty()) {
    auto& [id, queued] = *queue_.begin();
    const Request& request = queued.request;
    const int needed = pages_needed(design_, std::ssize(request.prompt), request.max_tokens);
    if (needed > free_pages()) return;
    const int slot = free_slots_.back();
    std::vector<int> pages(free_pages_.rbegin(), free_pages_.rbegin() + needed);
    driver_.generate(slot, pages, request.prompt, request.max_tokens, request.stop_ids, sampling_of(request));
    free_slots_.pop_back();
    free_pages_.resize(free_pages() - needed);
    slots_[slot] = Running{id, std::move(queued.listener), std::move(pages)};
    queue_.erase(queue_.begin());
  }
}

void Engine::deliver(const registers::Completion& completion) {
  if (completion.outcome == registers::kRejected) {
    throw CardError(fmt::format("the card rejected the request in slot {}. {}", completion.slot,
                                meaning(static_cast<registers::Fault>(completion.value))));
  }
  if (completion.slot >= slots_.size() || !slots_[completion.slot]) {
    throw CardError(fmt::format("the card sent a completion for slot {}, which holds no request", completion.slot));
  }
  std::optional<Running>& running = slots_[completion.slot];
  Output output{.request = running->id, .time = bus_.now()};
  if (!running->cancelled) output.token = completion.value;
  if (completion.outcome == registers::kToken) {
    if (output.token) running->listener(output);
    return;
  }

  // The card may have finished before a cancellation reached it.
  if (running->cancelled) {
    output.finish = Finish::kCancelled;
  } else {
    output.finish = completion.outcome == registers::kStopId ? Finish::kStopId : Finish::kLimit;
  }
  const Running ended = *std::exchange(running, std::nullopt);
  free_slots_.push_back(static_cast<int>(completion.slot));
  free_pages_.insert(free_pages_.end(), ended.pages.rbegin(), ended.pages.rend());
  admit();
  ended.listener(output);
}

}  // namespace hardwire
