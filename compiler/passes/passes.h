// The compiler's passes, declared in passes.td, and their order.
#pragma once

#include <mlir/Pass/Pass.h>

#include "compiler/dialect/convert.h"
#include "compiler/dialect/settings.h"
#include "compiler/quantize/recipe.h"

namespace hardwire::passes {

#define GEN_PASS_DECL
#include "compiler/passes/passes.h.inc"

// All that comes before `llm-to-fabric`, and all from there on.
void add_llm_pipeline(mlir::OpPassManager& manager, const Recipe& recipe);
void add_fabric_pipeline(mlir::OpPassManager& manager, const Recipe& recipe);

std::unique_ptr<mlir::Pass> adopt_base(std::shared_ptr<const Design> base);

// For hardwire-opt: every pass, and the whole pipeline as `hardwire-compile`.
void register_passes();

// MLIR is built without exceptions. This runs a pass's work, and turns an Error into a diagnostic whose one note is the
// hint. Returns whether it went well.
bool report_errors(mlir::ModuleOp module, llvm::function_ref<void()> work);

// The module's settings, read once for a whole pipeline.
struct SettingsAnalysis {
  explicit SettingsAnalysis(mlir::ModuleOp module) : arch(architecture_of(module)) {}
  Architecture arch;
};

// A pass whose `run` may throw an Error. One that changes `arch` also calls set_architecture.
template <typename Base>
struct Throwing : Base {
  using Base::Base;
  virtual void run(mlir::ModuleOp module, Architecture& arch) = 0;

  void runOnOperation() final {
    const mlir::ModuleOp module = this->getOperation();
    if (!report_errors(module, [&] { run(module, this->template getAnalysis<SettingsAnalysis>().arch); }))
      this->signalPassFailure();
    this->template markAnalysesPreserved<SettingsAnalysis>();
  }
};

}  // namespace hardwire::passes
