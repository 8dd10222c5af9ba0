// Carries messages over the links as packets, with credit flow control and go-back-N retry.
//
// Packets of one message that leave back to back travel as a packet train, and their credits return together. All links
// have one rate, so the head of a train gives the time of each packet in it, and a hop takes one event however long the
// train is.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <queue>
#include <span>
#include <unordered_map>
#include <vector>

#include "models/timing/interconnect.h"

namespace hardwire {

// Over all hops. A refused packet counts each time that it is sent.
struct LinkCounters {
  int64_t link_bytes = 0, packets = 0, replays = 0;
};

class Transport {
 public:
  using Words = std::vector<int64_t>;

  struct Message {
    int from = 0, to = 0;
    int64_t bytes = 0;
    Words words;
    std::function<void(Words)> arrived;
    // If set, each node after the first may read and change the words, from number `first` on, as they pass.
    std::function<void(int node, size_t first, std::span<int64_t> words)> passing;
  };

  // A port acts on a credit or a refusal at the next edge of its clock, which has this period.
  Transport(const Interconnect& interconnect, uint64_t seed, int64_t period_ps);
  ~Transport();

  const Interconnect& interconnect() const { return interconnect_; }
  const LinkCounters& counters() const { return counters_; }

  // The owner keeps the clock: it sets the time, and calls run_due() at each next_due_ps().
  void set_time(int64_t ps) { now_ps_ = ps; }
  bool idle() const { return events_.empty(); }
  int64_t next_due_ps() const { return events_.top().ps; }
  void run_due();

  void send(Message message);

 private:
  struct MessageInFlight;
  struct Train;
  struct Link;

  struct Event {
    enum class Kind { kServe, kHeadArrives, kTailArrives };
    int64_t ps, order;
    Kind kind;
    Link* link;

    bool operator<(const Event& other) const { return ps != other.ps ? ps > other.ps : order > other.order; }
  };

  Link& link_between(int from, int to);
  void schedule(int64_t ps, Event::Kind kind, Link& link);
  void wake(Link& link, int64_t ps);
  void serve(Link& link);
  void transmit(Link& link);
  void receive(Link& link);
  void return_credits(Link& link, int64_t count);
  int64_t wire_bytes(const Train& train, int64_t packets) const;
  int64_t wire_ps(int64_t bytes) const;

  const Interconnect& interconnect_;
  uint64_t seed_;
  int64_t period_ps_, latency_ps_, retry_ps_;
  int64_t now_ps_ = 0, scheduled_ = 0;
  std::priority_queue<Event> events_;
  std::unordered_map<int, std::unique_ptr<Link>> links_;  // A link is made when it is first used.
  LinkCounters counters_;
};

}  // namespace hardwire
