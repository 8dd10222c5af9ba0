// Reads the scheduled IR, and nothing beside it, into a design.
#pragma once

#include <mlir/IR/BuiltinOps.h>

#include "models/image/design.h"

namespace hardwire {

Design emit_design(mlir::ModuleOp module);

}  // namespace hardwire
