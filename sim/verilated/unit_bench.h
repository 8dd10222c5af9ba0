// Drives one of a stage's RTL units through its ports, in place of the sequencer, the stores, the page table and the
// route table.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "models/image/design.h"
#include "models/isa/format.h"
#include "models/isa/sampling.h"
#include "models/numerics/sampler.h"
#include "sim/verilated/model.h"

namespace hardwire {

// A buffer's contents: the member that goes with its kind.
struct UnitValue {
  std::vector<Wide> wide;
  std::vector<Block> blocks;
  std::vector<Candidate> candidates;
  bool operator==(const UnitValue&) const = default;
};

// A token's experts, best first, and their weights.
struct UnitRoute {
  std::vector<int> experts, weights;
  bool operator==(const UnitRoute&) const = default;
};

// One instruction for one token.
struct UnitCommand {
  int instruction = 0;  // An index into the program.
  std::vector<UnitValue> operands;
  int id = 0, position = 0, slot = 0;
  std::vector<int> pages;  // The slot's KV pages, as far as the position. All of a slot's commands must agree.
  Sampling sampling;
  UnitRoute route;  // A linear of experts needs the experts, and a combine the weights.
};

struct UnitResult : UnitValue {
  int sampled = -1;
  UnitRoute route;                     // The whole result of a route, whose blocks stay where they are.
  int64_t latency = 0, occupancy = 0;  // Measured, in the terms of Timing.
};

// The module of a stage's unit, and the ROM files that it loads.
RtlModule unit_module(const Design& design, int stage, Unit unit);
void write_unit_roms(const Design& design, const Rom& rom, int stage, Unit unit, const std::filesystem::path& folder);

// The stores hold garbage around every vector, and so does the command port while not valid. The bench throws
// RtlFailure for a write outside a running command's result, a value left unwritten, a wrong tag, a hang, and a latency
// or occupancy that is not the instruction's Timing.
class UnitBench {
 public:
  enum class Pace { kFullRate, kStalls };

  // The design must outlive the bench. The seed in `options` also gives the garbage, the addresses and the stalls.
  UnitBench(const Design& design, const RtlModule& module, const RtlOptions& options);
  ~UnitBench();

  // At full rate each command is offered as soon as the previous one is taken, so the commands must be independent.
  std::vector<UnitResult> run(std::span<const UnitCommand> commands, Pace pace = Pace::kFullRate);
  UnitResult run(const UnitCommand& command);

  // Starts the commands, and resets the unit in a seeded cycle before the last is done.
  void interrupt(std::span<const UnitCommand> commands);

 private:
  class Driver;
  std::unique_ptr<Driver> driver_;
};

}  // namespace hardwire
