// llm-fold: moves constant factors into the weights.
#include <llvm/ADT/DenseSet.h>

#include <numbers>
#include <utility>

#include "compiler/dialect/llm_basis.h"
#include "compiler/passes/passes.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_FOLD
#include "compiler/passes/passes.h.inc"

namespace {

// The matrix or norm step that makes the attention's query. RoPE is linear, so a factor passes through it.
mlir::Operation* query_source(mlir::Operation* attention, mlir::Value query) {
  mlir::Operation* source = query.getDefiningOp();
  while (mlir::isa<llm::RopeOp>(source) && source->hasOneUse()) source = source->getOperand(0).getDefiningOp();
  if (!source->hasOneUse()) {
    throw OpError(attention, "the scale cannot fold into the query, because another step also reads the result of " +
                                 name_of(source));
  }
  if (!mlir::isa<llm::LinearOp, llm::NormOp>(source)) {
    throw OpError(attention, "the scale can fold only into llm.linear or llm.norm, but the query comes from " +
                                 source->getName().getStringRef().str());
  }
  return source;
}

// The sinks and the soft cap are scores too.
void to_base_2(llm::AttentionOp attention, const mlir::SymbolTable& symbols, const llm::Readers& readers) {
  if (attention.getLimit()) attention.setLimit(llvm::APFloat(limit_of(attention) * std::numbers::log2e));
  if (!attention.getSinks()) return;
  const mlir::StringAttr sinks = attention.getSinksAttr().getAttr();
  if (readers.lookup(sinks).size() > 1) throw OpError(attention, "must not share its sinks with another step");
  llm::scale_constant(symbols.lookup(sinks), std::numbers::log2e);
}

// The chip's softmax is in base 2 and has no scale, so both factors go into the query's weights.
void fold_attention_scales(mlir::ModuleOp module) {
  auto network = only_op<llm::NetworkOp>(module);
  const mlir::SymbolTable symbols(module);
  const llm::Readers readers = llm::readers_of_constants(network);
  llvm::DenseMap<mlir::Operation*, double> factors;  // That each query's source needs.
  llvm::SmallVector<std::pair<mlir::Operation*, mlir::Operation*>> queries;
  const auto take_scale = [&](auto attention, mlir::ValueRange parts) {
    for (const mlir::Value query : parts) {
      queries.emplace_back(attention, query_source(attention, query));
      factors[queries.back().second] = attention.getScale()->convertToDouble() * std::numbers::log2e;
    }
    attention.removeScaleAttr();
  };
  for (auto attention : network.getOps<llm::AttentionOp>()) {
    if (!attention.getScale()) continue;
    take_scale(attention, attention->getOperands().take_front(1));
    to_base_2(attention, symbols, readers);
  }
  for (auto attention : network.getOps<llm::LatentAttentionOp>()) {
    if (attention.getScale()) take_scale(attention, attention->getOperands().take_front(2));
  }

  llvm::DenseSet<mlir::StringAttr> scaled;
  for (auto [attention, source] : queries) {
    const mlir::StringAttr constant = llm::constant_symbol(source).getAttr();
    if (!scaled.insert(constant).second) continue;
    const double factor = factors.lookup(source);
    for (mlir::Operation* reader : readers.lookup(constant)) {
      if (factors.contains(reader) && factors.lookup(reader) == factor) continue;
      throw OpError(attention, "the scale cannot fold into " + constant.str() +
                                   ", because a step that needs another scale, or none, shares those weights");
    }
    llm::scale_constant(symbols.lookup(constant), factor);
  }
}

struct Fold : Throwing<impl::FoldBase<Fold>> {
  using Throwing::Throwing;

  void run(mlir::ModuleOp module, Architecture& /*arch*/) override {
    if (rotate && !gains)
      throw InputError("the residual stream can be rotated only with its gains folded", "gains=true");
    fold_attention_scales(module);
    if (gains) llm::fold_gains(module);
    if (rotate) llm::rotate_stream(module);
  }
};

}  // namespace
}  // namespace hardwire::passes
