// fabric-partition: gives each stage an equal run of layers. The first also embeds, and the last also samples.
#include <fmt/core.h>

#include "compiler/passes/passes.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_PARTITION
#include "compiler/passes/passes.h.inc"

namespace {

// Moves the instructions before `layer` into a new stage in front.
void split_before(fabric::StageOp rest, int layer) {
  mlir::Block& from = *rest.getBody();
  const auto cut = llvm::find_if(from, [&](mlir::Operation& op) {
    auto instruction = mlir::dyn_cast<fabric::InstructionOp>(op);
    return instruction && instruction.getLayer() == static_cast<uint32_t>(layer);
  });
  if (cut == from.end()) throw InputError(fmt::format("layer {} has no instructions", layer));

  llvm::SmallVector<mlir::Value> crossing;
  const auto after_cut = [&](mlir::Operation* user) {
    return user->getBlock() == &from && !user->isBeforeInBlock(&*cut);
  };
  for (mlir::Operation& op : llvm::make_range(from.begin(), cut)) {
    if (llvm::any_of(op.getUsers(), after_cut)) crossing.push_back(op.getResult(0));
  }
  if (crossing.size() != 1 || !mlir::isa<fabric::WideType>(crossing[0].getType())) {
    throw InputError(fmt::format("one wide vector must enter layer {}, and no other", layer));
  }

  mlir::OpBuilder builder(rest);
  auto stage = builder.create<fabric::StageOp>(rest.getLoc(), crossing[0].getType(), nullptr);
  mlir::Block* to = builder.createBlock(&stage.getInstructions());
  to->getOperations().splice(to->end(), from.getOperations(), from.begin(), cut);
  crossing[0].replaceUsesWithIf(stage.getStream(),
                                [&](mlir::OpOperand& use) { return use.getOwner()->getBlock() != to; });
  builder.create<fabric::SendOp>(rest.getLoc(), crossing[0], nullptr);
}

struct Partition : Throwing<impl::PartitionBase<Partition>> {
  void run(mlir::ModuleOp module) override {
    const int stages = architecture_of(module).fabric.stages;
    const auto existing = only_op<fabric::ChipOp>(module).getOps<fabric::StageOp>();
    if (!llvm::hasSingleElement(existing)) throw InputError("the chip is already partitioned");
    fabric::StageOp whole = *existing.begin();

    int layers = 1;
    for (auto instruction : whole.getOps<fabric::InstructionOp>()) {
      layers = std::max(layers, static_cast<int>(instruction.getLayer().value_or(0)) + 1);
    }
    if (stages > layers) {
      throw InputError(fmt::format("fabric.stages is {}, and can be at most the model's {} layers", stages, layers),
                       fmt::format("--set fabric.stages={}", layers));
    }
    for (int stage = 1; stage < stages; ++stage)
      split_before(whole, static_cast<int>(ceil_div(stage * layers, stages)));
  }
};

}  // namespace
}  // namespace hardwire::passes
