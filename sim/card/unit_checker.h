// Something that stands behind the units' transactions, and checks each one.
#pragma once

#include "sim/card/wave.h"

namespace hardwire {

class UnitChecker {
 public:
  virtual ~UnitChecker() = default;

  // Issues the instruction to the executor in the unit's place. What it throws ends the simulation.
  virtual void issue(int instruction, const WaveToken& token) = 0;
};

}  // namespace hardwire
