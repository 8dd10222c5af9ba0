// The fabric dialect. fabric.td defines it.
#pragma once

#include "compiler/dialect/llm.h"
#include "models/isa/program.h"
#include "models/timing/latency.h"

namespace hardwire::fabric {
struct Sharder;
struct StageContext;
}  // namespace hardwire::fabric

// clang-format off
#include "compiler/dialect/fabric_dialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "compiler/dialect/fabric_types.h.inc"
#define GET_ATTRDEF_CLASSES
#include "compiler/dialect/fabric_attributes.h.inc"
#include "compiler/dialect/fabric_interfaces.h.inc"
#define GET_OP_CLASSES
#include "compiler/dialect/fabric_ops.h.inc"
// clang-format on

namespace hardwire::fabric {

// The buffer that a value of this dialect needs.
Buffer buffer_for(mlir::Value value);
inline int width_of(mlir::Value value) { return buffer_for(value).width; }
bool has_one_width(mlir::Operation* op);  // In all its operands and results.
mlir::Type type_for(mlir::MLIRContext* context, OperandKind kind, int width);

// "fabric.add"
inline std::string op_name(Opcode opcode) { return std::string("fabric.") + op_info(opcode).name; }

// The instruction that wrote a value, in this stage or an earlier one.
InstructionOp writer_of(mlir::Value value);

}  // namespace hardwire::fabric
