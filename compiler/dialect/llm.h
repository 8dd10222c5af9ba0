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
#include "models/isa/program.h"
#define GET_OP_CLASSES
#include "compiler/dialect/llm_ops.h.inc"

namespace hardwire::llm {

inline int width_of(mlir::Value vector) {
  return static_cast<int>(mlir::cast<mlir::RankedTensorType>(vector.getType()).getNumElements());
}

// An optional attribute's value. The generated getters would make an attribute of each default, which is slow.
inline int int_or(mlir::IntegerAttr given, int absent) { return given ? static_cast<int>(given.getInt()) : absent; }

// The row of the op table that a step stands for: that of its own name, but head_norm for a norm of each head, and head
// for the matrix whose result is sampled.
Opcode opcode_of(mlir::Operation* step);

// The matrix, gain or RoPE table that a step reads, or null.
mlir::FlatSymbolRefAttr constant_symbol(mlir::Operation* step);

// The steps that read each constant, by its symbol.
using Readers = llvm::DenseMap<mlir::StringAttr, llvm::SmallVector<mlir::Operation*, 1>>;
Readers readers_of_constants(NetworkOp network);

// Multiplies the `scale` of a matrix or a gain.
void scale_constant(mlir::Operation* constant, double factor);

// For the verifiers of both dialects: that the symbol is a constant of these dimensions. 0 rows accepts any number.
mlir::LogicalResult verify_matrix(mlir::Operation* user, mlir::FlatSymbolRefAttr name, int rows, int columns,
                                  mlir::SymbolTableCollection& symbols);
mlir::LogicalResult verify_gain(mlir::Operation* user, mlir::FlatSymbolRefAttr name, int width, bool per_head,
                                mlir::SymbolTableCollection& symbols);
mlir::LogicalResult verify_rope_table(mlir::Operation* user, mlir::FlatSymbolRefAttr name, int width, int head_dim,
                                      mlir::SymbolTableCollection& symbols);
mlir::LogicalResult verify_heads(mlir::Operation* attention, int query_width, int key_width, int head_dim);

}  // namespace hardwire::llm
