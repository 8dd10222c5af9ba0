// Counts the tokens that run each instruction, and the positions that attention reads for them.
#pragma once

#include <vector>

#include "models/timing/performance.h"
#include "sim/card/wave.h"

namespace hardwire {

// Instructions that the same tokens run, and that see the same positions, share one counter.
class InstructionCounts {
 public:
  explicit InstructionCounts(const Program& program);

  void add(const Wave& wave);
  std::vector<Activity::Counts> by_instruction() const;

 private:
  struct Counter {
    const Instruction* first;
    Activity::Counts counts;
  };

  std::vector<Counter> counters_;
  std::vector<size_t> counter_of_;
};

}  // namespace hardwire
