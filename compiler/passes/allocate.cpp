// fabric-allocate: gives each vector a buffer and each attention a state, then lists the parts of each die that hold
// them and the ROM.
#include <map>

#include "compiler/floorplan/parts.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/resources.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_ALLOCATE
#include "compiler/passes/passes.h.inc"

namespace {

struct Allocate : Throwing<impl::AllocateBase<Allocate>> {
  void run(mlir::ModuleOp module, Architecture& arch) override {
    const mlir::SymbolTable symbols(module);
    auto chip = only_op<fabric::ChipOp>(module);
    if (chip.getKv()) throw OpError(chip, "the chip is already allocated");
    auto builder = mlir::OpBuilder::atBlockEnd(chip.getBody());

    allocate_buffers(chip);
    const KvCache kv = plan_kv(chip, arch);
    chip.setKvAttr(builder.getAttr<fabric::KvAttr>(kv.banks, kv.page_tokens, kv.pages));
    int states = 0;
    for (fabric::InstructionOp instruction : instructions_of(chip)) {
      auto stateful = mlir::dyn_cast<fabric::StatefulOp>(*instruction);
      if (!stateful) continue;
      instruction->setAttr("state", builder.getI32IntegerAttr(states++));
      if (!arch.die.separate_prefill && !arch.has_kv_memory()) continue;
      const AttentionShape shape = stateful.heldShape(kv.banks);  // It has positions or rows, and never both.
      instruction.setLinkBytes(ceil_div(shape.position_bits(arch) + shape.slot_bits(), 8));
    }

    std::map<uint32_t, std::vector<StagePlan>> stages_by_die;
    int index = 0;
    for (auto stage : chip.getOps<fabric::StageOp>()) {
      stages_by_die[stage.getDie()].push_back({index++, resources_of(stage, symbols, kv.banks), grid_of(stage, arch)});
    }
    const NetworkPlan network = plan_network(arch);
    for (const auto& [die, stages] : stages_by_die) {
      for (const Layout& layout : list_parts(arch, kv, stages, network)) add_die(builder, chip.getLoc(), layout);
    }
  }
};

}  // namespace
}  // namespace hardwire::passes
