// fabric-place: runs the floorplanner on the chip's parts.
#include "compiler/floorplan/floorplan.h"
#include "compiler/passes/passes.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_PLACE
#include "compiler/passes/passes.h.inc"

namespace {

struct Place : Throwing<impl::PlaceBase<Place>> {
  void run(mlir::ModuleOp module) override {
    const Architecture arch = architecture_of(module);
    auto chip = only_op<fabric::ChipOp>(module);
    written_by("fabric-allocate", chip.getKv());
    std::vector<TileGrid> grids;
    for (const auto stage : chip.getOps<fabric::StageOp>()) grids.push_back(grid_of(stage, arch));
    std::vector<Part> parts;
    for (const auto op : chip.getOps<fabric::PartOp>()) {
      const Part& part = parts.emplace_back(part_of(op));
      if (part.stage < 0 || part.stage >= std::ssize(grids) || part.row < 0 || part.row >= grids[part.stage].rows) {
        throw InputError("a part lies outside the chip's stages and grids");
      }
    }

    const Layout layout = place(arch, std::move(parts), grids);
    chip.setSizeMm(llvm::ArrayRef<double>{layout.width_mm, layout.height_mm});
    for (auto [op, part] : llvm::zip(chip.getOps<fabric::PartOp>(), layout.parts)) {
      op.setRectMm(llvm::ArrayRef<double>{part.rect.x_mm, part.rect.y_mm, part.rect.width_mm, part.rect.height_mm});
    }
  }
};

}  // namespace
}  // namespace hardwire::passes
