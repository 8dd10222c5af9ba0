// The compiler's passes, declared in passes.td, and their order.
#pragma once

#include <mlir/Pass/Pass.h>

#include "compiler/dialect/convert.h"
#include "compiler/quantize/recipe.h"

namespace hardwire::passes {

#define GEN_PASS_DECL
#include "compiler/passes/passes.h.inc"

// All that comes before `llm-to-fabric`, and all from there on.
void add_llm_pipeline(mlir::OpPassManager& manager, const Recipe& recipe);
void add_fabric_pipeline(mlir::OpPassManager& manager);

// For hardwire-opt: every pass, and the whole pipeline as `hardwire-compile`.
void register_passes();

// MLIR is built without exceptions. This runs a pass's work, and turns an Error into a diagnostic whose one note is the
// hint. Returns whether it went well.
bool report_errors(mlir::ModuleOp module, llvm::function_ref<void()> work);

// A pass whose `run` may throw an Error.
template <typename Base>
struct Throwing : Base {
  using Base::Base;
  virtual void run(mlir::ModuleOp module) = 0;

  void runOnOperation() final {
    if (!report_errors(this->getOperation(), [this] { run(this->getOperation()); })) this->signalPassFailure();
  }
};

}  // namespace hardwire::passes
