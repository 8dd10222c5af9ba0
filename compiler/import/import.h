// A model's network as a module of the llm dialect, built from the model's shape by its family.
#pragma once

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

#include <memory>

#include "models/checkpoint/model.h"
#include "models/settings/architecture.h"

namespace hardwire {

// Owns the module, and keeps the module's context alive. Use it on the thread that made it.
class ImportedModule {
 public:
  // The constants and the network alone.
  explicit ImportedModule(const NetworkShape& shape);

  // Also the settings and the llm.model op, as the passes need them. Ids from `known_tokens` on are padding, which the
  // chip never samples.
  ImportedModule(const Model& model, const Architecture& arch, int known_tokens);

  mlir::ModuleOp operator*() const { return *module_; }

 private:
  std::shared_ptr<mlir::MLIRContext> context_;
  mlir::OwningOpRef<mlir::ModuleOp> module_;
};

}  // namespace hardwire
