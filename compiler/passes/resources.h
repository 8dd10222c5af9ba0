// What a chip's instructions need of the silicon. fabric-partition weighs it, and later passes build it.
#pragma once

#include <vector>

#include "compiler/dialect/convert.h"
#include "models/physical/needs.h"

namespace hardwire::passes {

// A buffer is reused, after its last reader, for a vector of the same type. A stream keeps its buffer's number in the
// next stage.
void allocate_buffers(fabric::ChipOp chip);

KvCache plan_kv(fabric::ChipOp chip, const Architecture& arch);

// What one die holds for the instructions, with each constant once. Buffers count only once they are allocated.
StageResources resources_of(llvm::ArrayRef<fabric::InstructionOp> instructions, const mlir::SymbolTable& symbols,
                            int banks);
StageResources resources_of(fabric::StageOp stage, const mlir::SymbolTable& symbols, int banks);

}  // namespace hardwire::passes
