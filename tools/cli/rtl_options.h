// The options that run a chip, or some of its blocks, as RTL.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "sim/verilated/lockstep.h"
#include "sim/verilated/rtl_chip.h"
#include "tools/cli/command.h"
#include "tools/cli/wave_files.h"
#include "tools/measure/simulate.h"

namespace hardwire {

// What runs as RTL: some blocks, the whole chip, or nothing.
struct RunningRtl {
  WaveFiles waves;  // First, so that it outlives the models.
  std::unique_ptr<Lockstep> lockstep;
  std::unique_ptr<RtlChip> chip;
};

class RtlChoice {
 public:
  Option rtl_option();
  Option waves_option();

  // Builds the models, and puts them among the instruments, which hold an executor.
  RunningRtl start(const Design& design, const Rom& rom, Instruments& instruments) const;

 private:
  std::optional<std::string> blocks_, waves_;
};

}  // namespace hardwire
