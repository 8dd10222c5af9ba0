// Gives a chip the dies of its base, in place of its own. A base is no text, so hardwire-opt lacks this pass.
#include "compiler/passes/passes.h"

namespace hardwire::passes {
namespace {

struct AdoptBase : Throwing<mlir::PassWrapper<AdoptBase, mlir::OperationPass<mlir::ModuleOp>>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AdoptBase)

  explicit AdoptBase(std::shared_ptr<const Design> design) : base(std::move(design)) {}

  void run(mlir::ModuleOp module, Architecture& /*arch*/) override {
    auto chip = only_op<fabric::ChipOp>(module);
    for (fabric::DieOp die : llvm::make_early_inc_range(chip.getOps<fabric::DieOp>())) die.erase();
    auto builder = mlir::OpBuilder::atBlockEnd(chip.getBody());
    for (const Layout& layout : base->layouts) set_places(add_die(builder, chip.getLoc(), layout), layout);
  }

  std::shared_ptr<const Design> base;
};

}  // namespace

std::unique_ptr<mlir::Pass> adopt_base(std::shared_ptr<const Design> base) {
  return std::make_unique<AdoptBase>(std::move(base));
}

}  // namespace hardwire::passes
