// One card of a server: a simulated machine and the runtime's engine, on the load's clock.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <set>
#include <vector>

#include "models/workload/arrivals.h"
#include "runtime/engine/engine.h"
#include "sim/system/system.h"
#include "tools/serving/served.h"

namespace hardwire {

// A token, as the card's engine saw it.
struct CardEvent {
  LoadTime time{}, admitted{};
  int request = 0, cached_tokens = 0;
  bool resumed = false;  // After a pre-emption.
};

// The card's own clock skips long idle periods, which would otherwise cost simulation time and overflow the clock.
class HostedCard {
 public:
  struct Work {
    int request = 0, prompt_tokens = 0, output_tokens = 0;
    const PromptOrigin* origin = nullptr;

    // A request whose text repeats exactly where the origin says so.
    Request to_request(int vocabulary) const;
  };

  // Tokens are appended to `events`. The arguments must outlive the card.
  HostedCard(const Design& design, const Faults& faults, std::vector<CardEvent>& events, Timeline* timeline);

  // These need the card to have been run until `time`.
  void submit(const Work& work, LoadTime time);
  void remove(LoadTime time);  // Surprise removal from the bus.

  // Stops before `until` if the card goes idle, is lost, or there are `most_events`. Returns the time reached.
  LoadTime run(LoadTime until, size_t most_events = std::numeric_limits<size_t>::max());
  LoadTime now() const { return load_time(engine_.now()); }
  bool has_work_before(LoadTime time) const { return !lost_at_ && !idle() && now() < time; }

  // When the driver found that the card had gone.
  const std::optional<LoadTime>& lost_at() const { return lost_at_; }
  std::vector<int> unfinished() const;

  // What a router can know. Neither count depends on the length of a reply that has not ended.
  int64_t outstanding_requests() const { return std::ssize(waiting_) + std::ssize(in_engine_); }
  int64_t outstanding_prompt_tokens() const { return waiting_tokens_ + engine_.load().prompt_tokens; }

  const CardUse& use() const { return use_; }
  const System& system() const { return system_; }
  const Engine& engine() const { return engine_; }

 private:
  bool idle() const { return waiting_.empty() && engine_.idle(); }
  LoadTime load_time(BusTime time) const;
  void wake(LoadTime time);
  void feed();

  std::vector<CardEvent>& events_;
  const int vocabulary_;
  System system_;
  Engine engine_;
  // The two clocks when the card last woke.
  LoadTime woke_{};
  BusTime bus_woke_;
  // The engine queues only as many requests as its policy looks at, so that a long queue holds no prompts.
  std::deque<Work> waiting_;
  int64_t waiting_tokens_ = 0;  // The prompt tokens in `waiting_`.
  std::set<int> in_engine_;
  bool removed_ = false;
  std::optional<LoadTime> lost_at_;
  CardUse use_;
};

}  // namespace hardwire
