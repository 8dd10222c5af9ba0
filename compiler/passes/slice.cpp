// fabric-slice: gives each stage the grid that runs its matrices soonest, and slices them onto it.
#include "compiler/floorplan/parts.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/resources.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_SLICE
#include "compiler/passes/passes.h.inc"

namespace {

struct Slice : Throwing<impl::SliceBase<Slice>> {
  using Throwing::Throwing;

  TileGrid given_grid(const Architecture& arch, size_t stage) {
    if (2 * stage + 1 >= grids.size() || std::min(grids[2 * stage], grids[2 * stage + 1]) < 1)
      throw InputError("grids needs two positive numbers for each stage");
    return {grids[2 * stage], grids[2 * stage + 1], arch.tile.outputs};
  }

  void run(mlir::ModuleOp module, Architecture& arch) override {
    const mlir::SymbolTable symbols(module);
    for (size_t index = 0; auto stage : only_op<fabric::ChipOp>(module).getOps<fabric::StageOp>()) {
      const TileGrid grid =
          grids.empty() ? best_grid(arch, resources_of(stage, symbols, /*banks=*/0)) : given_grid(arch, index++);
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
