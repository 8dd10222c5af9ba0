// fabric-partition: chooses the dies, divides the layers among them and their stages, and adds what joins them.
#include <fmt/core.h>

#include "compiler/dialect/fabric_sharding.h"
#include "compiler/floorplan/packing.h"
#include "compiler/passes/collectives.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/resources.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_PARTITION
#include "compiler/passes/passes.h.inc"

namespace {

constexpr int kTokenIdBytes = kTokenIdBits / 8;

// Moves the instructions before `layer` into a new stage in front, and returns that.
fabric::StageOp split_before(fabric::StageOp rest, int layer) {
  mlir::Block& from = *rest.getBody();
  const auto cut = llvm::find_if(from, [&](mlir::Operation& op) {
    auto instruction = mlir::dyn_cast<fabric::InstructionOp>(op);
    return instruction && instruction.getLayer() == static_cast<uint32_t>(layer);
  });
  if (cut == from.end()) throw OpError(rest, fmt::format("layer {} has no instructions", layer));

  llvm::SmallVector<mlir::Value> crossing;
  const auto after_cut = [&](mlir::Operation* user) {
    return user->getBlock() == &from && !user->isBeforeInBlock(&*cut);
  };
  for (mlir::Operation& op : llvm::make_range(from.begin(), cut)) {
    if (llvm::any_of(op.getUsers(), after_cut)) crossing.push_back(op.getResult(0));
  }
  if (crossing.size() != 1 || !mlir::isa<fabric::WideType>(crossing[0].getType())) {
    throw OpError(&*cut,
                  fmt::format("a stage starts at layer {}, so one wide vector must enter it and no other, but {} enter",
                              layer, crossing.size()),
                  "fewer fabric.stages or dies");
  }

  mlir::OpBuilder builder(rest);
  auto stage = builder.create<fabric::StageOp>(rest.getLoc(), crossing[0].getType(), nullptr, nullptr);
  mlir::Block* to = builder.createBlock(&stage.getInstructions());
  to->getOperations().splice(to->end(), from.getOperations(), from.begin(), cut);
  crossing[0].replaceUsesWithIf(stage.getStream(),
                                [&](mlir::OpOperand& use) { return use.getOwner()->getBlock() != to; });
  builder.create<fabric::SendOp>(rest.getLoc(), crossing[0], nullptr, nullptr);
  return stage;
}

// What each layer asks of one die of a group. The first also embeds, and the last also samples.
Packer packer_for(fabric::ChipOp chip, const Architecture& arch, const mlir::SymbolTable& symbols) {
  const mlir::OwningOpRef<fabric::ChipOp> trial = chip.clone();
  add_collectives(*trial, arch, symbols);
  allocate_buffers(*trial);
  const KvCache kv = plan_kv(*trial, arch);
  std::vector<std::vector<fabric::InstructionOp>> by_layer(1);
  for (fabric::InstructionOp instruction : instructions_of(*trial)) {
    by_layer.resize(std::max<size_t>(by_layer.size(), instruction.getLayer().value_or(0) + 1));
    by_layer.back().push_back(instruction);
  }
  std::vector<StageResources> layers;
  layers.reserve(by_layer.size());
  for (const auto& instructions : by_layer) layers.push_back(resources_of(instructions, symbols, kv.banks));
  return {arch, kv, std::move(layers)};
}

// Each die's stages take equal runs of its layers. A send to another die goes over links.
void cut_into_stages(fabric::StageOp whole, const Architecture& arch, const std::vector<int>& ends) {
  const auto leave_die = [&](fabric::StageOp stage) {
    auto send = mlir::cast<fabric::SendOp>(stage.getBody()->getTerminator());
    if (ends.size() > 1)
      send.setLinkBytes(send.getStream() ? fabric::value_bytes(arch, fabric::width_of(send.getStream()))
                                         : kTokenIdBytes);
  };
  int first = 0;
  int die = 0;
  for (const int end : ends) {
    if (arch.fabric.stages > end - first) {
      throw InputError(fmt::format("fabric.stages is {}, and can be at most the {} layers of die {}",
                                   arch.fabric.stages, end - first, die),
                       fmt::format("--set fabric.stages={}, or a larger die.group", end - first));
    }
    for (const int stage_end : stage_ends(arch, first, end)) {
      fabric::StageOp stage = stage_end == ends.back() ? whole : split_before(whole, stage_end);
      if (die > 0) stage.setDie(die);
      if (stage_end == end) leave_die(stage);
    }
    first = end;
    die += arch.die.group;
  }
}

struct Partition : Throwing<impl::PartitionBase<Partition>> {
  using Throwing::Throwing;

  void run(mlir::ModuleOp module, Architecture& arch) override {
    const mlir::SymbolTable symbols(module);
    auto chip = only_op<fabric::ChipOp>(module);
    if (!llvm::hasSingleElement(chip.getOps<fabric::StageOp>())) throw OpError(chip, "the chip is already partitioned");
    fabric::StageOp whole = *chip.getOps<fabric::StageOp>().begin();

    int layers = 1;
    for (auto instruction : whole.getOps<fabric::InstructionOp>()) {
      layers = std::max(layers, static_cast<int>(instruction.getLayer().value_or(0)) + 1);
    }
    if (arch.fabric.stages > layers) {
      throw InputError(
          fmt::format("fabric.stages is {}, and can be at most the model's {} layers", arch.fabric.stages, layers),
          fmt::format("--set fabric.stages={}", layers));
    }
    const auto packer = [&](const Architecture& grouped) { return packer_for(chip, grouped, symbols); };
    const bool is_given = !ends.empty() && ends[ends.size() - 1] == layers;
    if (is_given && (arch.die.group == kAuto ||
                     arch.die.count != static_cast<int>(ends.size()) * arch.die.group * dies_per_place(arch)))
      throw InputError("ends needs an entry for each group that die.count and die.group make");
    const Packing packing = is_given ? Packing{arch.die.count, arch.die.group, {ends.begin(), ends.end()}}
                                     : choose_packing(arch, layers, packer);
    arch.die.count = packing.dies;
    arch.die.group = packing.group;
    set_architecture(module, arch);
    add_collectives(chip, arch, symbols);
    cut_into_stages(whole, arch, packing.ends);
  }
};

}  // namespace
}  // namespace hardwire::passes
