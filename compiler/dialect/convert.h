// Between the IR and the plain structs of models/. What an earlier pass should have written and did not is an
// InputError.
#pragma once

#include <string>

#include "compiler/dialect/fabric.h"
#include "models/image/design.h"
#include "models/isa/slicing.h"
#include "models/support/error.h"
#include "models/timing/latency.h"

namespace hardwire {

// The module's `hardwire.arch` dictionary holds settings by their keys. Those that it lacks keep their defaults.
Architecture architecture_of(mlir::ModuleOp module);
void set_architecture(mlir::ModuleOp module, const Architecture& arch);

template <typename Op>
Op only_op(mlir::ModuleOp module) {
  const auto ops = module.getOps<Op>();
  if (!llvm::hasSingleElement(ops)) throw InputError("the module must hold one " + Op::getOperationName().str());
  return *ops.begin();
}

// An optional attribute that `pass` writes.
template <typename Value>
Value written_by(const char* pass, const std::optional<Value>& value) {
  if (!value) throw InputError(std::string(pass) + " must run first");
  return *value;
}

// The llm.matrix or llm.gain that an instruction reads, or null.
mlir::Operation* constant_of(mlir::Operation* instruction, const mlir::SymbolTable& symbols);

MatrixFormat format_of(mlir::Operation* matrix);
TileGrid grid_of(fabric::StageOp stage, const Architecture& arch);
KvCache kv_of(fabric::ChipOp chip);

std::vector<fabric::InstructionOp> instructions_of(fabric::ChipOp chip);
inline bool attends(mlir::Operation* op) { return mlir::isa<fabric::AttentionOp, fabric::LatentAttentionOp>(op); }

// What one die of a group takes of an instruction: of its matrix, of its attention, and of a vector that it writes.
Split split_of(fabric::InstructionOp instruction);
void set_share(fabric::InstructionOp instruction, Split split, int size);
MatrixFormat held_format(fabric::InstructionOp instruction, const mlir::SymbolTable& symbols);
AttentionShape held_shape(fabric::InstructionOp attention, int head_dim, int banks);
int held_width(mlir::Value value);

// Its size and its parts' places are zero until fabric-place has run.
void add_die(mlir::OpBuilder& builder, const Layout& layout);
Layout layout_of(fabric::DieOp die);
std::vector<Layout> placed_layouts(fabric::ChipOp chip);

fabric::TimingAttr to_attribute(mlir::MLIRContext* context, const Timing& timing);
Timing timing_of(fabric::TimingAttr timing);

}  // namespace hardwire
