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

// Called from step(), and from cancel() for a request that is still queued. It may submit and cancel.
using Listener = std::function<void(const Output&)>;

class Engine {
 public:
  // Opens the card, which takes time on the bus's clock. The bus and the design must outlive the engine.
  Engine(Bus& bus, const Design& design);

  // Submits at the bus's present time. Throws InputError for a request that could never run.
  RequestId submit(Request request, Listener listener);

  // No more tokens are delivered, and the last output says kCancelled. Does nothing to a finished request.
  void cancel(RequestId id);

  // Handles the next completion from the card, or returns at `until`, or at once if idle. Throws CardError if the card
  // has gone silent.
  void step(BusTime until = BusTime::max());

  // Steps until idle.
  void run();

  bool idle() const { return queue_.empty() && free_slots_.size() == slots_.size(); }
  int free_pages() const { return static_cast<int>(free_pages_.size()); }

 private:
  struct Queued {
    Request request;
    Listener listener;
  };
  struct Running {
    RequestId id = 0;
    Listener listener;
    std::vector<int> pages;
    bool cancelled = false;
  };

  void admit();
  void deliver(const registers::Completion& completion);

  Bus& bus_;
  const Design& design_;
  Driver driver_;
  RequestId next_id_ = 0;
  std::map<RequestId, Queued> queue_;  // Ids rise, so the first is the oldest.
  std::vector<std::optional<Running>> slots_;
  std::vector<int> free_slots_, free_pages_;
};

}  // namespace hardwire
