// Builds a model's network in the llm dialect, from its shape.
#pragma once

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

#include "models/checkpoint/model.h"
#include "models/settings/architecture.h"

namespace hardwire {

// Ids from `known_tokens` on are padding, which the chip never samples.
mlir::OwningOpRef<mlir::ModuleOp> import_model(mlir::MLIRContext& context, const Model& model, const Architecture& arch,
                                               int known_tokens);

}  // namespace hardwire
