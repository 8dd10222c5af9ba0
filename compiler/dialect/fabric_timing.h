// What an instruction is told of its stage when it is asked for its cycles.
#pragma once

#include "compiler/dialect/fabric.h"
#include "compiler/floorplan/floorplan.h"

namespace hardwire::fabric {

struct StageContext {
  const Architecture& arch;
  const mlir::SymbolTable& symbols;
  int head_dim;  // That the vector unit is built for.
  int banks;
  TileGrid grid;
  Reach reach;

  // The instruction's first operand passes through the vector unit, in heads of `head` values.
  Timing vector_pass(InstructionOp instruction, int head) const;
  // Its result goes to the die's ports and back.
  Timing port_pass(InstructionOp instruction) const;
  // It works through a state that does not grow.
  Timing state_pass(InstructionOp instruction) const;
};

}  // namespace hardwire::fabric
