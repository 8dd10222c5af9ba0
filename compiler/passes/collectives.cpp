#include "compiler/passes/collectives.h"

#include "compiler/dialect/fabric_sharding.h"

namespace hardwire::passes {
namespace {

using fabric::InstructionOp;

void add_exchanges(InstructionOp attention, const Architecture& arch) {
  const auto exchange = [&](InstructionOp position, const llvm::SmallVector<mlir::Value>& values) {
    int width = 0;
    for (const mlir::Value value : values) width += held_width(value);
    const bool is_shared = held_width(values[0]) < fabric::width_of(values[0]);
    const mlir::Value moved = insert_link_after(position, Opcode::kExchange, values, fabric::value_bytes(arch, width));
    if (is_shared) set_share(fabric::writer_of(moved), Split::kOutputs, held_width(values[0]));
  };
  exchange(mlir::cast<InstructionOp>(attention->getPrevNode()),
           llvm::to_vector_of<mlir::Value, 6>(attention->getOperands()));
  exchange(attention, {attention->getResult(0)});
}

}  // namespace

// From the last instruction back, so that each one's readers have already said whether a share of its result will do.
void add_collectives(fabric::ChipOp chip, const Architecture& arch, const mlir::SymbolTable& symbols) {
  const std::vector<InstructionOp> instructions = instructions_of(chip);
  const fabric::Sharder sharder{arch, symbols};
  for (InstructionOp instruction : llvm::reverse(instructions)) {
    if (arch.die.group > 1 && !instruction.getShareAttr())
      mlir::cast<fabric::ShardedOp>(*instruction).shardWork(sharder);
  }
  for (const InstructionOp instruction : instructions) {
    if (arch.kv.separate_dies && mlir::isa<fabric::StatefulOp>(*instruction)) add_exchanges(instruction, arch);
  }
}

}  // namespace hardwire::passes
