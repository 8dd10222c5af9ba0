#include "tools/serving/hosted_card.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/support/error.h"

namespace hardwire {
namespace {

// How much of an idle period is simulated: ample for the card's link to drain and its power cap to recover.
constexpr LoadTime kLongestSimulatedIdle = std::chrono::milliseconds(100);
// Picoseconds last 106 days, and the driver's deadlines lie up to a quarter of that ahead.
constexpr std::chrono::days kLongestBusyTime(60);

}  // namespace

// A card without values replies with zeros, so a session's whole text is zeros, and its salt sets it apart. A block
// opens with the digits of its number.
Request HostedCard::Work::to_request(int vocabulary) const {
  Request made{.prompt = std::vector<int>(prompt_tokens),
               .max_tokens = output_tokens,
               .hides_limit = true,
               .uses_prefix_cache = origin != nullptr};
  if (origin == nullptr) return made;
  if (origin->blocks.empty()) made.cache_salt = std::to_string(origin->session);
  for (int64_t first = 0; uint32_t number : origin->blocks) {
    const int64_t end = std::min<int64_t>(first + origin->block_tokens, prompt_tokens);
    for (int64_t at = first; at < end && number > 0; ++at, number /= vocabulary)
      made.prompt[at] = static_cast<int>(number % vocabulary);
    first += origin->block_tokens;
  }
  return made;
}

HostedCard::HostedCard(const Design& design, const Faults& faults, std::vector<CardEvent>& events, Timeline* timeline)
    : events_(events),
      vocabulary_(design.program.vocabulary),
      system_(design, nullptr, timeline),
      engine_(system_.bus(), design),
      bus_woke_(engine_.now()) {
  system_.inject(faults);
}

void HostedCard::submit(const Work& work, LoadTime time) {
  wake(time);
  waiting_.push_back(work);
  waiting_tokens_ += work.prompt_tokens;
  ++use_.requests;
  feed();
}

void HostedCard::remove(LoadTime time) {
  wake(time);
  system_.remove_card_at(engine_.now());
  removed_ = true;
}

LoadTime HostedCard::run(LoadTime until, size_t most_events) {
  const auto time_left = std::chrono::ceil<LoadTime>(kLongestBusyTime - bus_woke_);
  while (has_work_before(until) && events_.size() < most_events) {
    if (now() - woke_ >= time_left) {
      throw InputError(fmt::format("a card would work for more than {} days", kLongestBusyTime.count()),
                       "fewer requests, or more cards");
    }
    try {
      engine_.step(bus_woke_ + std::min(until - woke_, time_left));
      feed();
    } catch (const CardError&) {
      if (!removed_) throw;
      lost_at_ = now();
    }
    if (idle() || lost_at_) use_.busy_s += to_seconds(now() - woke_);
  }
  return std::min(now(), until);
}

std::vector<int> HostedCard::unfinished() const {
  std::vector<int> requests(in_engine_.begin(), in_engine_.end());
  requests.reserve(requests.size() + waiting_.size());
  for (const Work& work : waiting_) requests.push_back(work.request);
  return requests;
}

LoadTime HostedCard::load_time(BusTime time) const { return woke_ + std::chrono::floor<LoadTime>(time - bus_woke_); }

void HostedCard::wake(LoadTime time) {
  if (!idle()) return;
  time = std::max(time, now());
  engine_.run_until(engine_.now() + std::min(time - now(), kLongestSimulatedIdle));
  woke_ = time;
  bus_woke_ = engine_.now();
}

void HostedCard::feed() {
  while (!waiting_.empty() && engine_.load().queued < engine_.paging().queue_window()) {
    const Work work = waiting_.front();
    waiting_.pop_front();
    waiting_tokens_ -= work.prompt_tokens;
    in_engine_.insert(work.request);
    engine_.submit(work.to_request(vocabulary_), [this, request = work.request](const Output& output) {
      events_.push_back({now(), load_time(output.admitted), request, output.cached_tokens, output.resumed});
      ++use_.output_tokens;
      if (output.finish) in_engine_.erase(request);
    });
  }
}

}  // namespace hardwire
