// The whole exported chip, Verilated, as a card for a System.
//
//   RtlChip chip(design, rom);
//   System system(design, chip.card());
#pragma once

#include <cstdint>

#include "sim/system/system.h"
#include "sim/verilated/model.h"

namespace hardwire {

class RtlChip {
 public:
  // Builds it, or finds it in the cache, and resets it. The ROM files are written for it, unless `options` names a
  // folder of them. The design must outlive it.
  RtlChip(const Design& design, const Rom& rom, const RtlOptions& options = {});

  // For one System at a time, which must not outlive the chip. In `stall_share` of the cycles, each channel of the bus
  // holds back at random. The system's bus throws RtlFailure if an assertion fails.
  CardMaker card(double stall_share = 0);

  // Between one System and the next, whatever state that left the chip and its bus in.
  void reset();

  RtlModel& model() { return *model_; }

 private:
  const Design& design_;
  uint64_t seed_;
  std::unique_ptr<RtlModel> model_;
};

}  // namespace hardwire
