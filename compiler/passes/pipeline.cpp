#include <mlir/Pass/PassManager.h>
#include <mlir/Pass/PassRegistry.h>

#include "compiler/passes/passes.h"

namespace hardwire::passes {
namespace {
#define GEN_PASS_REGISTRATION
#include "compiler/passes/passes.h.inc"
}  // namespace

void add_llm_pipeline(mlir::OpPassManager& manager, const Recipe& recipe) {
  manager.addPass(createFold({.gains = recipe.fold_gains, .rotate = recipe.rotate}));
  manager.addPass(createQuantize({.most_sensitive = recipe.most_sensitive,
                                  .losses = recipe.losses,
                                  .widths = recipe.widths,
                                  .on_grid = recipe.on_grid}));
}

void add_fabric_pipeline(mlir::OpPassManager& manager, const Recipe& recipe) {
  std::vector<int> ends, grids;
  for (const Stage& stage : recipe.base ? std::span(recipe.base->stages) : std::span<const Stage>()) {
    grids.insert(grids.end(), {stage.tile_rows, stage.tile_columns});
    ends.resize(stage.die / recipe.base->arch.die.group + 1);
    for (int index = stage.first_instruction; index < stage.end_instruction; ++index)
      ends.back() = std::max(ends.back(), recipe.base->program.instructions[index].layer + 1);
  }
  manager.addPass(createLower());
  manager.addPass(createPartition({.ends = ends}));
  manager.addPass(createSlice({.grids = grids}));
  manager.addPass(createAllocate());
  manager.addPass(recipe.base ? adopt_base(recipe.base) : createPlace());
  manager.addPass(createSchedule());
}

void register_passes() {
  registerPasses();
  mlir::PassPipelineRegistration<>("hardwire-compile", "Every pass, in order", [](mlir::OpPassManager& manager) {
    add_llm_pipeline(manager, {});
    add_fabric_pipeline(manager, {});
  });
}

bool report_errors(mlir::ModuleOp module, llvm::function_ref<void()> work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    const auto* of_op = dynamic_cast<const OpError*>(&error);
    mlir::emitError(of_op != nullptr ? of_op->location() : module.getLoc(), error.what()).attachNote() << error.hint();
    return false;
  }
}

}  // namespace hardwire::passes
