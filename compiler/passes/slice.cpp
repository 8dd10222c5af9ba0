// fabric-slice: gives each stage the grid that runs its matrices soonest, and slices them onto it.
#include "compiler/floorplan/parts.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/resources.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_SLICE
#include "compiler/passes/passes.h.inc"

namespace {

struct Slice : Throwing<impl::SliceBase<Slice>> {
  void run(mlir::ModuleOp module, Architecture& arch) override {
    const mlir::SymbolTable symbols(module);
    for (auto stage : only_op<fabric::ChipOp>(module).getOps<fabric::StageOp>()) {
      const TileGrid grid = best_grid(arch, resources_of(stage, symbols, /*banks=*/0));
      stage.setGridAttr(fabric::GridAttr::get(&getContext(), grid.rows, grid.columns));
      for (auto instruction : stage.getOps<fabric::InstructionOp>()) {
        if (op_info(instruction.opcode()).unit != Unit::kTiles) continue;
        const Slicing slicing = slice(held_format(instruction, symbols), grid);
        instruction->setAttr("slices", fabric::SlicesAttr::get(&getContext(), slicing.passes, slicing.steps));
      }
    }
  }
};

}  // namespace
}  // namespace hardwire::passes
