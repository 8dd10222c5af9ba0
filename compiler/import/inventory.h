// What a network's IR says about its checkpoint.
#pragma once

#include <mlir/IR/BuiltinOps.h>

#include <vector>

#include "compiler/import/model.h"

namespace hardwire {

WeightCounts count_weights(mlir::ModuleOp module);

// Each tensor once, just large enough for all its slices, layer by layer. A layer lists the gains of its whole-vector
// norms, those of its per-head norms, and then each matrix with its bias. The checksum of the weights that images store
// depends on this order, and so do seeded checkpoints.
std::vector<TensorShape> list_tensors(mlir::ModuleOp module);

}  // namespace hardwire
