// The architecture's settings, as the module's `hardwire.arch` dictionary holds them: by key, and each number as a
// number.
#pragma once

#include <mlir/IR/BuiltinOps.h>

#include "models/settings/architecture.h"

namespace hardwire {

// Settings that the dictionary lacks keep their defaults. The IR carries no evidence.
Architecture architecture_of(mlir::ModuleOp module);
void set_architecture(mlir::ModuleOp module, const Architecture& arch);

}  // namespace hardwire
