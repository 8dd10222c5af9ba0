// Seeded fault injection on the host link. docs/host.md describes each fault.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "models/support/random.h"
#include "runtime/bus/bus.h"

namespace hardwire {

enum FaultKind { kCorruptPacket, kLostInterrupt, kStalledDma, kFullRing, kHang, kRemoval, kFaultKindCount };

template <typename Value>
using ByFault = std::array<Value, kFaultKindCount>;

inline constexpr ByFault<const char*> kFaultNames = {"corrupt_packet", "lost_interrupt", "stalled_dma",
                                                     "full_ring",      "hang",           "removal"};

struct Faults {
  ByFault<double> chance{};  // At each opportunity.
  uint64_t seed = 0;
};

// Reads "hang=0.001,lost_interrupt=0.1,seed=7". Throws InputError.
Faults parse_faults(std::string_view list);

class FaultInjector {
 public:
  FaultInjector() = default;
  explicit FaultInjector(const Faults& faults) : chance_(faults.chance), random_(faults.seed) {}

  // Draws whether the fault occurs. Call it once at each opportunity.
  bool strikes(FaultKind kind) {
    if (chance_[kind] == 0 || random_.uniform() >= chance_[kind]) return false;
    ++struck_[kind];
    return true;
  }

  // Draws the length of a stall: log-uniform from a microsecond to ten seconds.
  BusTime stall();

  const ByFault<int64_t>& struck() const { return struck_; }
  bool has_struck() const { return struck_ != ByFault<int64_t>{}; }

 private:
  ByFault<double> chance_{};
  ByFault<int64_t> struck_{};
  Random random_{0};
};

}  // namespace hardwire
