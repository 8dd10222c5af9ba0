#include "compiler/import/import.h"

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include "compiler/dialect/llm.h"
#include "compiler/dialect/settings.h"
#include "compiler/import/family.h"
#include "compiler/import/inventory.h"

namespace hardwire {
namespace {

// A context takes long to fill and never frees anything, so each context serves a few modules.
std::shared_ptr<mlir::MLIRContext> next_context() {
  constexpr int kUses = 16;
  thread_local std::shared_ptr<mlir::MLIRContext> context;
  thread_local int64_t uses = 0;
  if (uses++ % kUses == 0) {
    context = std::make_shared<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED);
    context->loadDialect<llm::LlmDialect>();
  }
  return context;
}

}  // namespace

ImportedModule::ImportedModule(const NetworkShape& shape)
    : context_(next_context()),
      module_(mlir::ModuleOp::create(mlir::NameLoc::get(mlir::StringAttr::get(context_.get(), shape.family)))) {
  const Family* family = find_family(shape.family);
  if (family == nullptr) throw std::invalid_argument("no family has the model_type " + shape.family);
  NetworkBuilder net(*module_);
  family->build(net, shape);
}

ImportedModule::ImportedModule(const Model& model, const Architecture& arch, int known_tokens)
    : ImportedModule(model.shape) {
  set_architecture(*module_, arch);
  const NetworkShape& shape = model.shape;
  const WeightCounts counts = count_weights(*module_);
  auto builder = mlir::OpBuilder::atBlockBegin(module_->getBody());
  builder.create<llm::ModelOp>(mlir::NameLoc::get(builder.getStringAttr("model")), model.name, counts.parameters,
                               counts.macs_per_token, std::min(known_tokens, shape.vocabulary), shape.max_positions,
                               shape.stop_ids);
}

}  // namespace hardwire
