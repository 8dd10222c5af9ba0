// A hook that checks each unit transaction, for example against the unit's RTL.
#pragma once

#include "sim/card/wave.h"

namespace hardwire {

class UnitChecker {
 public:
  virtual ~UnitChecker() = default;

  // Issues the instruction to the executor in the unit's place. An exception ends the simulation.
  virtual void issue(int instruction, const WaveToken& token) = 0;
};

}  // namespace hardwire
