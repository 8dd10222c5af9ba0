#include "sim/links/transport.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <optional>
#include <stdexcept>
#include <utility>

#include "models/support/integers.h"
#include "sim/links/bit_errors.h"

namespace hardwire {
namespace {

constexpr double kPsPerNs = 1000;

// CRC-64 with the ECMA polynomial. It catches any one wrong bit, so values cannot change when a packet is refused.
int64_t checksum(std::span<const int64_t> words) {
  uint64_t crc = ~uint64_t{0};
  for (const int64_t word : words) {
    crc ^= static_cast<uint64_t>(word);
    for (int bit = 0; bit < 64; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xc96c5795d7870f42 : 0);
  }
  return static_cast<int64_t>(~crc);
}

// Flips the bit at `share` of the way through a packet and its checksum. If the receiver accepts that, the damage
// stays.
bool accepted_with_error(std::span<int64_t> words, double share) {
  std::vector<int64_t> frame(words.begin(), words.end());
  frame.push_back(checksum(words));
  const auto bit = static_cast<size_t>(share * 64 * frame.size());
  frame[bit / 64] ^= static_cast<int64_t>(uint64_t{1} << bit % 64);
  if (checksum(std::span(frame).first(words.size())) != frame.back()) return false;
  std::copy_n(frame.begin(), words.size(), words.begin());
  return true;
}

}  // namespace

// `message.words` holds the words that have reached the far end.
struct Transport::MessageInFlight {
  Message message;
  int64_t packets = 0, words = 0;

  int64_t first_word(int64_t packet) const { return words * packet / packets; }
};

struct Transport::Train {
  std::shared_ptr<MessageInFlight> flight;
  int64_t first = 0, count = 0;  // Packets of the message.
  Words words;                   // From the message's word `base` on.
  int64_t base = 0;
  Link* came_by = nullptr;  // The link whose buffer it fills.
  int64_t tail_ps = 0;      // When its last packet reaches the end of that link.

  std::span<int64_t> words_of(int64_t packet, int64_t end) {
    const int64_t from = flight->first_word(packet);
    return std::span(words).subspan(from - base, flight->first_word(end) - from);
  }
};

// One direction between two nodes.
struct Transport::Link {
  int key = 0, from = 0, to = 0;
  int64_t credits = 0;
  BitErrors errors;
  int64_t free_ps = 0;
  bool will_wake = false;

  // The node's own trains and the trains that pass through the node take turns. A packet stays here until it is
  // accepted.
  std::array<std::deque<Train>, 2> waiting;
  bool through_is_next = false;
  std::deque<Train> on_wire;
  std::deque<std::pair<int64_t, int64_t>> returning;  // When credits arrive, and how many.
  std::deque<std::shared_ptr<MessageInFlight>> ending;

  bool has_work() const { return !waiting[0].empty() || !waiting[1].empty(); }
};

Transport::Transport(const Interconnect& interconnect, uint64_t seed, int64_t period_ps)
    : interconnect_(interconnect),
      seed_(seed),
      period_ps_(period_ps),
      latency_ps_(std::llround(interconnect.link().latency_ns * kPsPerNs)),
      retry_ps_(std::llround(interconnect.link().retry_ns * kPsPerNs)) {}

Transport::~Transport() = default;

Transport::Link& Transport::link_between(int from, int to) {
  const int key = from * (interconnect_.grid().dies() + 1) + to;
  std::unique_ptr<Link>& link = links_[key];
  if (!link) {
    link = std::make_unique<Link>();
    link->key = key;
    link->from = from;
    link->to = to;
    link->credits = interconnect_.link().credits;
    link->errors = BitErrors(interconnect_.link().bit_error_rate, seed_, interconnect_.grid().dies(), from, to);
  }
  return *link;
}

// The bytes of the train's first `packets`, with overhead.
int64_t Transport::wire_bytes(const Train& train, int64_t packets) const {
  const LinkSettings& settings = interconnect_.link();
  const int64_t left = train.flight->message.bytes - train.first * settings.packet_bytes;
  return std::min(left, packets * settings.packet_bytes) + packets * settings.overhead_bytes;
}

int64_t Transport::wire_ps(int64_t bytes) const {
  return std::llround(bytes * kPsPerNs / interconnect_.link().gbytes_per_s);
}

void Transport::schedule(int64_t ps, Event::Kind kind, Link& link) {
  events_.push({ps, now_ps_, kind, link.key, &link});
}

void Transport::wake(Link& link, int64_t ps) {
  if (!std::exchange(link.will_wake, true)) schedule(ps, Event::Kind::kServe, link);
}

void Transport::send(Message message) {
  const int from = message.from, to = message.to;
  if (from < 0 || from >= interconnect_.grid().dies() || message.bytes < 0) {
    throw std::invalid_argument("a message needs a die to start from, and a length");
  }
  Link& link = link_between(from, interconnect_.grid().next(from, to));
  const int64_t packets = interconnect_.packets(message.bytes), words = std::ssize(message.words);
  auto flight = std::make_shared<MessageInFlight>(MessageInFlight{std::move(message), packets, words});
  if (from == to) {
    link.ending.push_back(std::move(flight));
    schedule(now_ps_, Event::Kind::kTailArrives, link);
    return;
  }
  Words payload = std::exchange(flight->message.words, {});
  link.waiting[0].push_back({.flight = std::move(flight), .count = packets, .words = std::move(payload)});
  serve(link);
}

int64_t Transport::quiet_ps(int64_t arrival_ps) const { return round_up(arrival_ps + latency_ps_, period_ps_); }

void Transport::catch_up(int64_t start_ps, int64_t end_ps, const std::function<void()>& launch) {
  std::priority_queue<Event> others = std::exchange(events_, {});
  const int64_t present_ps = std::exchange(now_ps_, start_ps);
  launch();
  while (!idle() && next_due_ps() <= end_ps) {
    now_ps_ = next_due_ps();
    run_due();
  }
  for (; !idle(); events_.pop()) others.push(events_.top());
  events_ = std::move(others);
  now_ps_ = present_ps;
}

std::vector<int> Transport::dies_used() const {
  std::vector<int> dies;
  dies.reserve(links_.size());
  for (const auto& [key, link] : links_)
    dies.push_back(std::min(link->from, link->to));  // The switch is numbered last.
  return dies;
}

void Transport::serve(Link& link) {
  while (link.has_work() && !link.will_wake) {
    for (; !link.returning.empty() && link.returning.front().first <= now_ps_; link.returning.pop_front()) {
      link.credits += link.returning.front().second;
    }
    if (link.free_ps > now_ps_) {
      wake(link, link.free_ps);
    } else if (link.credits > 0) {
      transmit(link);
    } else if (!link.returning.empty()) {
      wake(link, link.returning.front().first);
    } else {
      return;  // The receiver is full, and return_credits() will wake the link.
    }
  }
}

// Sends as much of the next train as there are credits for, up to the first error.
void Transport::transmit(Link& link) {
  if (link.waiting[link.through_is_next].empty()) link.through_is_next = !link.through_is_next;
  std::deque<Train>& queue = link.waiting[link.through_is_next];
  Train& train = queue.front();

  int64_t sent = std::min(train.count, link.credits);
  bool refused = false;
  if (const std::optional<int64_t> bit = link.errors.first_among(8 * wire_bytes(train, sent))) {
    const int64_t packet_bits = 8 * wire_bytes(train, 1);
    sent = *bit / packet_bits + 1;
    refused = !accepted_with_error(train.words_of(train.first + sent - 1, train.first + sent),
                                   1.0 * (*bit % packet_bits) / packet_bits);
  }
  *train.flight->message.counters += {wire_bytes(train, sent), sent, refused ? 1 : 0};
  link.free_ps = now_ps_ + wire_ps(wire_bytes(train, sent));
  if (refused) {
    // The receiver drops all that follows, until its refusal has come back and the sender has gone back to this packet.
    link.free_ps = round_up(link.free_ps + 2 * latency_ps_ + retry_ps_, period_ps_);
  } else {
    link.through_is_next = !link.through_is_next;
  }

  const int64_t accepted = refused ? sent - 1 : sent;
  if (accepted == 0) return;
  const std::span<int64_t> words = train.words_of(train.first, train.first + accepted);
  link.on_wire.push_back({train.flight, train.first, accepted, Words(words.begin(), words.end()),
                          train.flight->first_word(train.first), &link,
                          now_ps_ + wire_ps(wire_bytes(train, accepted)) + latency_ps_});
  schedule(now_ps_ + wire_ps(wire_bytes(train, 1)) + latency_ps_, Event::Kind::kHeadArrives, link);
  link.credits -= accepted;
  if (train.came_by) return_credits(*train.came_by, accepted);
  train.first += accepted;
  train.count -= accepted;
  if (train.count == 0) queue.pop_front();
}

void Transport::return_credits(Link& link, int64_t count) {
  link.returning.emplace_back(quiet_ps(now_ps_), count);
  if (link.has_work()) wake(link, link.returning.front().first);
}

// The first packet of a train is in. Packets for this die free their credits at once; packets for other dies keep their
// credits until they are forwarded.
void Transport::receive(Link& link) {
  Train train = std::move(link.on_wire.front());
  link.on_wire.pop_front();
  Message& message = train.flight->message;
  if (message.passing) message.passing(link.to, train.base, train.words);
  if (link.to != message.to) {
    Link& onward = link_between(link.to, interconnect_.grid().next(link.to, message.to));
    onward.waiting[1].push_back(std::move(train));
    serve(onward);
    return;
  }
  return_credits(link, train.count);
  message.words.insert(message.words.end(), train.words.begin(), train.words.end());
  if (train.first + train.count < train.flight->packets) return;
  link.ending.push_back(std::move(train.flight));
  schedule(train.tail_ps, Event::Kind::kTailArrives, link);
}

void Transport::run_due() {
  while (!idle() && next_due_ps() <= now_ps_) {
    const Event event = events_.top();
    events_.pop();
    Link& link = *event.link;
    if (event.kind == Event::Kind::kServe) {
      link.will_wake = false;
      serve(link);
    } else if (event.kind == Event::Kind::kHeadArrives) {
      receive(link);
    } else {
      const std::shared_ptr<MessageInFlight> flight = std::move(link.ending.front());
      link.ending.pop_front();
      flight->message.arrived(std::move(flight->message.words));
    }
  }
}

}  // namespace hardwire
