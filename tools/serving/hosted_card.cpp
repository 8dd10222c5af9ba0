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

HostedCard::HostedCard(const Design& design, const Faults& faults, std::vector<CardEvent>& events, Timeline* timeline)
    : events_(events), system_(design, nullptr, timeline), engine_(system_.bus(), design), bus_woke_(engine_.now()) {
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
    engine_.submit(
        {.prompt = std::vector<int>(work.prompt_tokens), .max_tokens = work.output_tokens, .hides_limit = true},
        [this, request = work.request](const Output& output) {
          events_.push_back({now(), load_time(output.admitted), request, output.resumed});
          ++use_.output_tokens;
          if (output.finish) in_engine_.erase(request);
        });
  }
}

}  // namespace hardwire
