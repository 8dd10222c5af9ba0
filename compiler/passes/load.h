// What a chip's instructions need of the silicon. fabric-partition weighs it, and later passes build it.
#pragma once

#include <vector>

#include "compiler/dialect/convert.h"
#include "models/physical/area.h"

namespace hardwire::passes {

// A buffer is reused, after its last reader, for a vector of the same type. A stream keeps its buffer's number in the
// next stage.
void allocate_buffers(fabric::ChipOp chip);

KvCache plan_kv(fabric::ChipOp chip, const Architecture& arch, int head_dim);

// Adds what one die holds for the instruction. It counts buffers only once they are allocated.
void add_load(StageLoad& load, fabric::InstructionOp instruction, const mlir::SymbolTable& symbols, int head_dim,
              int banks);
StageLoad load_of(fabric::StageOp stage, const mlir::SymbolTable& symbols, int head_dim, int banks);

}  // namespace hardwire::passes
