// llm-fold: moves constant factors into the weights.
#include <numbers>

#include "compiler/passes/passes.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_FOLD
#include "compiler/passes/passes.h.inc"

namespace {

// How many steps read each constant.
using Uses = llvm::DenseMap<mlir::StringAttr, int>;

Uses count_uses(llm::NetworkOp network) {
  Uses uses;
  for (mlir::Operation& step : network.getOps()) {
    for (const char* kind : {"matrix", "gain"}) {
      if (const auto symbol = step.getAttrOfType<mlir::FlatSymbolRefAttr>(kind)) ++uses[symbol.getAttr()];
    }
  }
  return uses;
}

template <typename Constant>
void scale_by(Constant constant, double factor, mlir::Operation* only_user, const Uses& uses) {
  if (uses.lookup(constant.getSymNameAttr()) != 1 || !only_user->hasOneUse()) {
    throw InputError("attention's scale cannot fold into " + constant.getSymName().str() + ", which has other users");
  }
  constant.setScale(llvm::APFloat(constant.getScale().convertToDouble() * factor));
}

// The chip's softmax is in base 2, and has no scale. RoPE is linear, so both factors pass through it to the query's
// matrix, or to the gain of its norm.
void fold_scale(llm::AttentionOp attention, const mlir::SymbolTable& symbols, const Uses& uses) {
  if (!attention.getScale()) return;
  const double factor = attention.getScale()->convertToDouble() * std::numbers::log2e;
  mlir::Operation* source = attention.getQuery().getDefiningOp();
  while (mlir::isa<llm::RopeOp>(source) && source->hasOneUse()) source = source->getOperand(0).getDefiningOp();
  if (auto linear = mlir::dyn_cast<llm::LinearOp>(source)) {
    scale_by(symbols.lookup<llm::MatrixOp>(linear.getMatrix()), factor, source, uses);
  } else if (auto norm = mlir::dyn_cast<llm::NormOp>(source)) {
    scale_by(symbols.lookup<llm::GainOp>(norm.getGain()), factor, source, uses);
  } else {
    throw InputError("attention's query must come from a matrix or a norm that nothing else uses");
  }
  attention.removeScaleAttr();
}

// The norm keeps a gain of ones, so that the choice changes the ROM and not the program.
void fold_gain(llm::NormOp norm, const mlir::SymbolTable& symbols, bool rotate) {
  auto gain = symbols.lookup<llm::GainOp>(norm.getGain());
  for (mlir::Operation* user : norm->getUsers()) {
    auto linear = mlir::dyn_cast<llm::LinearOp>(user);
    if (!linear)
      throw InputError(gain.getSymName().str() + " cannot fold into " + user->getName().getStringRef().str());
    auto matrix = symbols.lookup<llm::MatrixOp>(linear.getMatrix());
    if (gain.getTensor()) matrix.setInputGain(gain.getTensor());
    if (rotate) matrix.setRotateInputs(true);
  }
  gain.removeTensorAttr();
}

// A norm without a gain commutes with a rotation, so only the matrices that write and read the stream change.
void rotate_writers(llm::NetworkOp network, const mlir::SymbolTable& symbols) {
  for (auto embed : network.getOps<llm::EmbedOp>())
    symbols.lookup<llm::MatrixOp>(embed.getMatrix()).setRotateInputs(true);
  for (auto add : network.getOps<llm::AddOp>()) {
    auto linear = add.getUpdate().getDefiningOp<llm::LinearOp>();
    if (!linear) throw InputError("only a matrix can add to a rotated residual stream");
    symbols.lookup<llm::MatrixOp>(linear.getMatrix()).setRotateOutputs(true);
  }
}

struct Fold : Throwing<impl::FoldBase<Fold>> {
  using Throwing::Throwing;

  void run(mlir::ModuleOp module, Architecture& /*arch*/) override {
    if (rotate && !gains) throw InputError("the residual stream can be rotated only with its gains folded");
    const mlir::SymbolTable symbols(module);
    auto network = only_op<llm::NetworkOp>(module);
    const Uses uses = count_uses(network);
    for (const auto attention : network.getOps<llm::AttentionOp>()) fold_scale(attention, symbols, uses);
    for (auto norm : network.getOps<llm::NormOp>()) {
      if (gains && !norm.getPerHead()) fold_gain(norm, symbols, rotate);
    }
    if (rotate) rotate_writers(network, symbols);
  }
};

}  // namespace
}  // namespace hardwire::passes
