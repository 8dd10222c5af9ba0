// Between the IR and the plain structs of models/. What an earlier pass should have written and did not is an
// InputError.
#pragma once

#include <string>

#include "compiler/dialect/fabric.h"
#include "compiler/dialect/op_error.h"
#include "models/image/design.h"
#include "models/isa/slicing.h"
#include "models/support/error.h"
#include "models/timing/latency.h"

namespace hardwire {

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

// The matrix, gain or RoPE table that an instruction reads, or null.
mlir::Operation* constant_of(mlir::Operation* instruction, const mlir::SymbolTable& symbols);
int gain_width(fabric::InstructionOp norm, const mlir::SymbolTable& symbols);

// The `memory` attribute of a constant or of a stateful instruction.
Memory memory_in(mlir::StringAttr name, Memory absent);
void set_memory(mlir::Operation* op, Memory memory);

// A matrix has no planes until llm-quantize has run.
Matrix matrix_of(llm::MatrixOp matrix);
Gain gain_of(llm::GainOp gain);

// What a step or an instruction says of these, or their defaults.
Router router_of(mlir::Operation* op);
double limit_of(mlir::Operation* op);

// Appends a constant to its list in a Program, or in anything with the same lists, and returns its index there.
int append_constant(auto& program, mlir::Operation* constant) {
  const auto append = [](auto& list, auto item) {
    list.push_back(std::move(item));
    return static_cast<int>(list.size()) - 1;
  };
  if (const auto matrix = mlir::dyn_cast<llm::MatrixOp>(constant)) return append(program.matrices, matrix_of(matrix));
  if (const auto gain = mlir::dyn_cast<llm::GainOp>(constant)) return append(program.gains, gain_of(gain));
  return append(program.rope_tables, RopeTable{mlir::cast<llm::RopeTableOp>(constant).getFrequencies().vec()});
}

MatrixFormat format_of(mlir::Operation* matrix);
TileGrid grid_of(fabric::StageOp stage, const Architecture& arch);
KvCache kv_of(fabric::ChipOp chip);

std::vector<fabric::InstructionOp> instructions_of(fabric::ChipOp chip);
int head_dim_of(fabric::InstructionOp instruction);  // 0 if it has no heads of its own.

// What one die of a group takes of an instruction: of its matrix, and of a vector that it writes.
Split split_of(fabric::InstructionOp instruction);
bool is_routed(fabric::InstructionOp instruction);  // It runs whole experts, so its work differs from die to die.
void set_share(fabric::InstructionOp instruction, Split split, int size);
MatrixFormat held_format(fabric::InstructionOp instruction, const mlir::SymbolTable& symbols);
int held_width(mlir::Value value);

// As Program::is_adapted.
bool is_adapted(fabric::InstructionOp instruction, const mlir::SymbolTable& symbols);

// Its size and its parts' places are zero until fabric-place has run.
fabric::DieOp add_die(mlir::OpBuilder& builder, mlir::Location at, const Layout& layout);
void set_places(fabric::DieOp die, const Layout& layout);
Layout layout_of(fabric::DieOp die);
std::vector<Layout> placed_layouts(fabric::ChipOp chip);

fabric::TimingAttr to_attribute(mlir::MLIRContext* context, const Timing& timing);
Timing timing_of(fabric::TimingAttr timing);

}  // namespace hardwire
