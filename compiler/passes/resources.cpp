#include "compiler/passes/resources.h"

#include <set>

namespace hardwire::passes {

void allocate_buffers(fabric::ChipOp chip) {
  const std::vector<fabric::InstructionOp> instructions = instructions_of(chip);
  llvm::DenseMap<mlir::Operation*, int> reads_left;
  for (const fabric::InstructionOp instruction : instructions) {
    for (const mlir::Value input : instruction->getOperands()) ++reads_left[fabric::writer_of(input)];
  }
  llvm::DenseMap<mlir::Type, std::set<uint32_t>> unused;
  uint32_t count = 0;
  for (fabric::InstructionOp instruction : instructions) {
    for (const mlir::Type type : instruction->getResultTypes()) {
      std::set<uint32_t>& buffers = unused[type];
      instruction.setBuffer(buffers.empty() ? count++ : buffers.extract(buffers.begin()).value());
    }
    for (const mlir::Value input : instruction->getOperands()) {
      fabric::InstructionOp writer = fabric::writer_of(input);
      if (--reads_left[writer] == 0) unused[input.getType()].insert(*writer.getBuffer());
    }
  }
}

KvCache plan_kv(fabric::ChipOp chip, const Architecture& arch) {
  const auto has_state = [](fabric::StageOp stage) { return !stage.getOps<fabric::StatefulOp>().empty(); };
  if (llvm::none_of(chip.getOps<fabric::StageOp>(), has_state))
    throw OpError(chip, "the network must have attention in at least one layer");
  // A GPU's `auto` is settled once its program is known. Until then the cache is tiny.
  const int tokens = arch.kv.tokens == kAuto ? arch.kv.banks : arch.kv.tokens;
  KvCache kv{.banks = std::clamp(arch.kv.banks / arch.fabric.stages, 1, tokens)};
  kv.page_tokens = static_cast<int>(round_up(kMinPageTokens, kv.banks));
  kv.pages = static_cast<int>(ceil_div(tokens, kv.page_tokens));
  return kv;
}

StageResources resources_of(llvm::ArrayRef<fabric::InstructionOp> instructions, const mlir::SymbolTable& symbols,
                            int banks) {
  StageResources resources;
  const auto hold = [&](mlir::Value value) {
    const std::optional<uint32_t> number = fabric::writer_of(value).getBuffer();
    if (number) resources.hold(static_cast<int>(*number), {fabric::buffer_for(value).kind, held_width(value)});
  };
  llvm::DenseSet<std::pair<mlir::Operation*, mlir::Attribute>> stored;  // A constant, and what a die holds of it.
  for (fabric::InstructionOp instruction : instructions) {
    ++resources.instructions;
    llvm::for_each(instruction->getOperands(), hold);
    llvm::for_each(instruction->getResults(), hold);
    const OpInfo& op = op_info(instruction.opcode());
    if (op.has_state) ++resources.caches[mlir::cast<fabric::StatefulOp>(*instruction).heldShape(banks)];
    if (const fabric::ExpertsAttr experts = instruction.getExpertsAttr())
      resources.serve(experts.getCount(), experts.getActive());
    if (op.constant == ConstantKind::kGain) {
      auto gain = mlir::dyn_cast_or_null<llm::GainOp>(constant_of(instruction, symbols));
      if (gain && stored.insert({gain, nullptr}).second) {
        resources.gains.push_back({static_cast<int>(gain.getWidth()), memory_in(gain.getMemoryAttr(), Memory::kRom),
                                   gain.getEpsilon().has_value()});
      }
    } else if (op.constant == ConstantKind::kMatrix && op.unit != Unit::kTiles) {
      resources.embedding = held_format(instruction, symbols);
    } else if (op.constant == ConstantKind::kMatrix) {
      const MatrixFormat matrix = held_format(instruction, symbols);
      if (stored.insert({constant_of(instruction, symbols), instruction.getShareAttr()}).second)
        resources.store(matrix, is_adapted(instruction, symbols));
      if (op.result == OperandKind::kCandidates) resources.head = matrix;
    }
  }
  return resources;
}

StageResources resources_of(fabric::StageOp stage, const mlir::SymbolTable& symbols, int banks) {
  return resources_of(llvm::to_vector(stage.getOps<fabric::InstructionOp>()), symbols, banks);
}

}  // namespace hardwire::passes
