// Runs requests on a card: admits them in order as slots and KV pages come free, and streams their tokens.
//
//   Engine engine(bus, design);
//   engine.submit({.prompt = {1, 2, 3}, .max_tokens = 8}, [](const Output& output) { ... });
//   engine.run();
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "models/chip/design.h"
#include "runtime/bus/bus.h"
#include "runtime/driver/driver.h"
#include "runtime/engine/request.h"

namespace hardwire {

using RequestId = int64_t;

enum class Finish { kStopId, kLimit, kCancelled };

struct Output {
  RequestId request = 0;
  std::optional<int> token;      // Every output has one, stop ids included, except that of a cancellation.
  std::optional<Finish> finish;  // Set in a request's last output.
  BusTime time{};                // When the host saw it.
};

// Called from step(), and from cancel() to end a cancelled request. It may submit and cancel.
using Listener = std::function<void(const Output&)>;

struct Load {
  int queued = 0, running = 0;  // Requests.
  int64_t prompt_tokens = 0;    // Of those that wait for the card's first answer.
  int64_t output_tokens = 0;    // Still to come, if every request runs to its limit.
};

// A card that misses a deadline is reset, and its requests are resubmitted. Listeners notice only the delay.
class Engine {
 public:
  // Opens the card, which takes time on the bus's clock. The bus and the design must outlive the engine.
  Engine(Bus& bus, const Design& design, int log2_ring_entries = registers::bar::kRingsLog2Entries.reset);

  // Submits at the bus's present time. Throws InputError for a request that could never run.
  RequestId submit(Request request, Listener listener);

  // No more tokens are delivered, and the last output says kCancelled. Does nothing to a finished request.
  void cancel(RequestId id);

  // Handles the next completion from the card, or returns at `until`, or at once if idle. A recovery may run past
  // `until`. Throws CardError if the card has been removed or breaks the protocol, or resets do not help.
  void step(BusTime until = BusTime::max());

  // Steps until idle.
  void run();

  // Steps until the bus's clock reaches `time`. Idle time costs nothing.
  void run_until(BusTime time);

  bool idle() const { return queue_.empty() && free_slots_.size() == slots_.size(); }
  int free_pages() const { return static_cast<int>(free_pages_.size()); }
  Load load() const;
  const Recoveries& recoveries() const { return driver_.recoveries; }
  BusTime now() const { return bus_.now(); }

 private:
  // The tokens delivered so far have moved from `max_tokens` to the end of its prompt, so after a reset it goes on
  // exactly where it stopped.
  struct Unfinished {
    RequestId id = 0;
    Request request;
    Listener listener;
  };
  struct Running : Unfinished {
    std::vector<int> pages;
    bool answered = false, cancelled = false;
  };

  void enqueue(Unfinished waiting);
  Unfinished dequeue(RequestId id);
  void admit();
  Running release(int slot);
  void check(const registers::Completion& completion) const;
  void deliver(const registers::Completion& completion);

  template <typename Call>
  void use_driver(const Call& call);
  void recover();
  void take_back_running();

  Bus& bus_;
  const Design& design_;
  Driver driver_;
  RequestId next_id_ = 0;
  std::map<RequestId, Unfinished> queue_;  // Ids rise, so the first is the oldest.
  std::vector<std::optional<Running>> slots_;
  std::vector<int> free_slots_, free_pages_;
  int64_t prompt_tokens_ = 0, output_tokens_ = 0;  // As in Load.
  std::optional<CardError> trouble_;               // Until the card has been reset.
  int resets_in_a_row_ = 0;                        // With no completion between them.
};

}  // namespace hardwire
