// The llm dialect. llm.td defines it.
#pragma once

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/IR/SymbolTable.h>

#include "compiler/dialect/llm_dialect.h.inc"
#include "models/isa/memory.h"
#define GET_OP_CLASSES
#include "compiler/dialect/llm_ops.h.inc"

namespace hardwire::llm {

inline int width_of(mlir::Value vector) {
  return static_cast<int>(mlir::cast<mlir::RankedTensorType>(vector.getType()).getNumElements());
}

// The matrix, gain or RoPE table that a step reads, or null.
mlir::FlatSymbolRefAttr constant_symbol(mlir::Operation* step);

// For the verifiers of both dialects: that the symbol is a constant of these dimensions. 0 rows accepts any number.
mlir::LogicalResult verify_matrix(mlir::Operation* user, mlir::FlatSymbolRefAttr name, int rows, int columns,
                                  mlir::SymbolTableCollection& symbols);
mlir::LogicalResult verify_gain(mlir::Operation* user, mlir::FlatSymbolRefAttr name, int width, bool per_head,
                                mlir::SymbolTableCollection& symbols);
mlir::LogicalResult verify_rope_table(mlir::Operation* user, mlir::FlatSymbolRefAttr name, int width, int head_dim,
                                      mlir::SymbolTableCollection& symbols);
mlir::LogicalResult verify_heads(mlir::Operation* attention, int query_width, int key_width, int head_dim);

}  // namespace hardwire::llm
