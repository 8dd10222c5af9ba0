// The whole exported chip, Verilated, as a card for a System.
//
//   RtlChip chip(design, rom);
//   System system(design, chip.card());
#pragma once

#include <cstdint>

#include "sim/system/system.h"
#include "sim/verilated/link_wires.h"
#include "sim/verilated/model.h"

namespace hardwire {

class RtlChip {
 public:
  // Builds the chip, or finds it in the cache, and resets it. Writes the ROM files, unless `options` names a folder
  // that has them. The design must outlive the RtlChip.
  RtlChip(const Design& design, const Rom& rom, const RtlOptions& options = {});

  // For one System at a time, which must not outlive the chip. In `stall_share` of the cycles, each channel of the bus
  // holds back at random. The system's bus throws RtlFailure if an assertion fails. The clock stops once
  // the chip should have finished its tokens, but no sooner than `busy_cycles` after a packet.
  CardMaker card(double stall_share = 0, int64_t busy_cycles = 0);

  // Call between one System and the next, since a System may leave the chip and its bus in any state.
  void reset();

  const WireCounts& wire_counts() const { return wire_counts_; }  // Of the latest System, between two dies.

  RtlModel& model() { return *model_; }

 private:
  const Design& design_;
  uint64_t seed_;
  WireCounts wire_counts_;
  std::unique_ptr<RtlModel> model_;
};

}  // namespace hardwire
