// fabric-slice: tries every grid that a stage's lanes allow, and keeps the one that runs its matrices soonest.
#include <map>
#include <tuple>

#include "compiler/passes/passes.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_SLICE
#include "compiler/passes/passes.h.inc"

namespace {

// How many matrices a stage has of each format, apart for the head.
using Work = std::map<std::pair<MatrixFormat, bool>, int>;

int64_t cycles_on(const TileGrid& grid, const Work& work, const Architecture& arch) {
  int64_t cycles = 0;
  for (const auto& [kind, count] : work) {
    const auto& [matrix, is_head] = kind;
    cycles += count * (is_head ? head_timing : linear_timing)(arch, grid, slice(matrix, grid), 0).latency(0);
  }
  return cycles;
}

// Of equally quick grids it takes the smallest, so a small model leaves lanes unbuilt.
TileGrid best_grid(const Work& work, const Architecture& arch) {
  const int tiles = arch.fabric.lanes / arch.fabric.stages / arch.tile_lanes();
  TileGrid best{.outputs = arch.tile.outputs};
  int blocks = 1;
  int groups = 1;
  for (const auto& [kind, count] : work) {
    blocks = std::max(blocks, block_count(kind.first.columns));
    groups = std::max(groups, group_count(kind.first, best));
  }
  std::pair best_cost(cycles_on(best, work, arch), 1);
  for (TileGrid grid = best; grid.rows <= std::min(tiles, blocks); ++grid.rows) {
    for (grid.columns = 1; grid.columns <= std::min(tiles / grid.rows, groups); ++grid.columns) {
      const std::pair cost(cycles_on(grid, work, arch), grid.tiles());
      if (cost < best_cost) std::tie(best, best_cost) = std::tie(grid, cost);
    }
  }
  return best;
}

struct Slice : Throwing<impl::SliceBase<Slice>> {
  void run(mlir::ModuleOp module) override {
    const Architecture arch = architecture_of(module);
    const mlir::SymbolTable symbols(module);
    for (auto stage : only_op<fabric::ChipOp>(module).getOps<fabric::StageOp>()) {
      std::vector<std::pair<mlir::Operation*, MatrixFormat>> on_tiles;
      Work work;
      for (mlir::Operation& op : stage.getOps()) {
        if (!mlir::isa<fabric::LinearOp, fabric::HeadOp>(op)) continue;
        on_tiles.emplace_back(&op, format_of(constant_of(&op, symbols)));
        ++work[{on_tiles.back().second, mlir::isa<fabric::HeadOp>(op)}];
      }
      const TileGrid grid = best_grid(work, arch);
      stage.setGridAttr(fabric::GridAttr::get(&getContext(), grid.rows, grid.columns));
      for (const auto& [op, matrix] : on_tiles) {
        const Slicing slicing = slice(matrix, grid);
        op->setAttr("slices", fabric::SlicesAttr::get(&getContext(), slicing.passes, slicing.steps));
      }
    }
  }
};

}  // namespace
}  // namespace hardwire::passes
