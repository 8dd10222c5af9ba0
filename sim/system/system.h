// A simulated machine: one card, its PCIe link, and the bus through which a driver reaches it.
//
//   System system(design);
//   Engine engine(system.bus(), design);
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "models/image/design.h"
#include "models/timing/performance.h"
#include "runtime/bus/bus.h"
#include "sim/card/decode_gaps.h"
#include "sim/pcie/faults.h"

namespace hardwire {

class Controller;
class Executor;
class RoutingSource;
class Timeline;
class UnitChecker;

// Makes a card to replace the SystemC card, such as the Verilated chip.
using CardMaker = std::function<std::unique_ptr<Controller>()>;

// Simulated time passes only inside the bus's calls. A process may hold any number of systems, but SystemC allows only
// one system to be in use at any moment.
class System {
 public:
  // Without an executor the timing is the same and every token is 0. Without a routing source, experts are
  // drawn from the design's seed. The arguments must outlive the system.
  explicit System(const Design& design, Executor* executor = nullptr, Timeline* timeline = nullptr,
                  UnitChecker* checker = nullptr, RoutingSource* routing = nullptr);
  System(const Design& design, const CardMaker& make_card, Timeline* timeline = nullptr);
  ~System();

  Bus& bus();

  // Injects these faults from now on.
  void inject(const Faults& faults);
  const ByFault<int64_t>& faults_struck() const;

  // Surprise removal, at a time on the bus's clock, or now if that has passed.
  void remove_card_at(BusTime time);

  // From the first request's doorbell until now, which leaves out the driver's set-up.
  double simulated_s() const;
  int64_t cycles() const;
  void restart_clock();  // At the next doorbell, and with it the counts of bytes and wakes.

  // Only the SystemC card has these counters.
  const DecodeGaps& decode_gaps() const;
  std::optional<Activity> activity() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace hardwire
