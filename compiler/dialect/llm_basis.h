// Changes of basis: rewrites of a network's constants that leave its function unchanged, but change what the chip
// rounds. llm-fold applies them, and calibration compares them.
#pragma once

#include <mlir/IR/BuiltinOps.h>

namespace hardwire::llm {

// Moves each whole-vector norm's gain into the columns of the matrices that read the norm. A gain stays where that
// would be wrong: if another kind of step reads the norm, if such a matrix has other inputs too, or if the gain is a
// slice that does not start its tensor. Returns whether any gain moved.
bool fold_gains(mlir::ModuleOp module);

// Rotates the residual stream, by marking the matrices that write and read it. Throws an OpError at a step that does
// not commute with a rotation, such as a norm that still has a gain.
void rotate_stream(mlir::ModuleOp module);

}  // namespace hardwire::llm
