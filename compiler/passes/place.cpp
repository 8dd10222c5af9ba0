// fabric-place: runs the floorplanner on each die's parts.
#include "compiler/floorplan/floorplan.h"
#include "compiler/passes/passes.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_PLACE
#include "compiler/passes/passes.h.inc"

namespace {

struct Place : Throwing<impl::PlaceBase<Place>> {
  void run(mlir::ModuleOp module, Architecture& arch) override {
    auto chip = only_op<fabric::ChipOp>(module);
    written_by("fabric-allocate", chip.getKv());
    std::map<int, TileGrid> grids;
    for (const auto stage : chip.getOps<fabric::StageOp>()) grids.emplace(grids.size(), grid_of(stage, arch));

    for (auto die : chip.getOps<fabric::DieOp>()) {
      Layout layout = layout_of(die);
      for (const Part& part : layout.parts) {
        if (!grids.contains(part.stage) || part.row < 0 || part.row >= grids[part.stage].rows) {
          throw OpError(die, "a part lies outside the chip's stages and grids, at row " + std::to_string(part.row) +
                                 " of stage " + std::to_string(part.stage));
        }
      }
      place(arch, layout, grids);
      set_places(die, layout);
    }
  }
};

}  // namespace
}  // namespace hardwire::passes
