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
#include <tuple>
#include <unordered_map>
#include <vector>

#include "models/timing/interconnect.h"

namespace hardwire {

// Over all hops. A refused packet counts each time that it is sent.
struct LinkCounters {
  int64_t link_bytes = 0, packets = 0, replays = 0;

  void operator+=(const LinkCounters& more) {
    link_bytes += more.link_bytes;
    packets += more.packets;
    replays += more.replays;
  }
};

class Transport {
 public:
  using Words = std::vector<int64_t>;

  struct Message {
    int from = 0, to = 0;
    int64_t bytes = 0;
    LinkCounters* counters = nullptr;  // Gets its traffic, and must last until it has arrived.
    Words words;
    std::function<void(Words)> arrived;
    // If set, each node after the first may read and change the words, from number `first` on, as they pass.
    std::function<void(int node, size_t first, std::span<int64_t> words)> passing;
  };

  // A port acts on a credit or a refusal at the next edge of its clock, which has this period.
  Transport(const Interconnect& interconnect, uint64_t seed, int64_t period_ps);
  ~Transport();

  const Interconnect& interconnect() const { return interconnect_; }

  // The owner keeps the clock: it sets the time, and calls run_due() at each next_due_ps().
  int64_t now_ps() const { return now_ps_; }
  void set_time(int64_t ps) { now_ps_ = ps; }
  bool idle() const { return events_.empty(); }
  int64_t next_due_ps() const { return events_.top().ps; }
  void run_due();

  void send(Message message);

  // When the links of a message that has just arrived have all their credits back.
  int64_t quiet_ps(int64_t arrival_ps) const;

  // Goes back to `start_ps`, calls `launch`, and runs only the messages that it sends, up to `end_ps`. No other message
  // may have used their links since then.
  void catch_up(int64_t start_ps, int64_t end_ps, const std::function<void()>& launch);

  // A die at one end of each link that was ever used.
  std::vector<int> dies_used() const;

 private:
  struct MessageInFlight;
  struct Train;
  struct Link;

  // The order of simultaneous events does not depend on the order in which they were scheduled, and so not on what
  // other links do meanwhile.
  struct Event {
    enum class Kind { kHeadArrives, kTailArrives, kServe };
    int64_t ps, scheduled_ps;
    Kind kind;
    int link_key;
    Link* link;

    bool operator<(const Event& other) const {
      return std::tie(ps, scheduled_ps, kind, link_key) >
             std::tie(other.ps, other.scheduled_ps, other.kind, other.link_key);
    }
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
  int64_t now_ps_ = 0;
  std::priority_queue<Event> events_;
  std::unordered_map<int, std::unique_ptr<Link>> links_;  // A link is made when it is first used.
};

}  // namespace hardwire
