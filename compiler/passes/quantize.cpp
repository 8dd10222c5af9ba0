// llm-quantize: assigns a bit width to each matrix. compiler/quantize rounds the values later, a matrix at a time.
#include <llvm/ADT/SetVector.h>

#include <algorithm>
#include <map>
#include <vector>

#include "compiler/passes/passes.h"
#include "compiler/passes/widths.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_QUANTIZE
#include "compiler/passes/passes.h.inc"

namespace {

// The matrices that only the layers read, each once, in the order of first use.
llvm::SetVector<llm::MatrixOp> layer_matrices(llm::NetworkOp network, const mlir::SymbolTable& symbols) {
  llvm::SetVector<llm::MatrixOp> inside, outside;
  for (mlir::Operation& step : network.getOps()) {
    if (!mlir::isa<llm::EmbedOp, llm::LinearOp>(step)) continue;
    (step.getAttr("layer") ? inside : outside)
        .insert(symbols.lookup<llm::MatrixOp>(llm::constant_symbol(&step).getAttr()));
  }
  inside.set_subtract(outside);
  return inside;
}

// The order without measurements, by the last part of a matrix's name: routers, the small matrices that fill the KV
// cache, those that write the residual stream, and the other dense matrices. Experts and any other name come last. Each
// kind goes from the first layer on.
std::vector<llm::MatrixOp> in_fixed_order(llvm::ArrayRef<llm::MatrixOp> matrices) {
  const auto rank = [](llm::MatrixOp matrix) {
    static constexpr llvm::StringLiteral kOrder[] = {
        "router", "shared_router", "step", "strength", "v", "k",      "latent", "k_rope", "v_up",      "k_up",
        "down",   "shared_down",   "o",    "q_down",   "q", "q_rope", "up",     "gate",   "shared_up", "shared_gate"};
    return llvm::find(kOrder, matrix.getSymName().rsplit('.').second) - kOrder;
  };
  std::multimap<int64_t, llm::MatrixOp> ranked;
  for (const llm::MatrixOp matrix : matrices) ranked.emplace(rank(matrix), matrix);
  const auto ordered = llvm::make_second_range(ranked);
  return {ordered.begin(), ordered.end()};
}

llvm::DenseSet<mlir::Operation*> matrices_of(const mlir::SymbolTable& symbols, auto steps, const auto& linear_of) {
  llvm::DenseSet<mlir::Operation*> matrices;
  for (auto step : steps) {
    mlir::Operation* reader = linear_of(step);
    if (mlir::isa<llm::EmbedOp, llm::LinearOp>(reader))
      matrices.insert(symbols.lookup(llm::constant_symbol(reader).getAttr()));
  }
  return matrices;
}

struct Quantize : Throwing<impl::QuantizeBase<Quantize>> {
  using Throwing::Throwing;

  void run(mlir::ModuleOp module, Architecture& arch) override {
    if (arch.weights.code_bits == kAuto) {  // The passes cannot time a design, so they take the weights' own width.
      arch.weights.code_bits =
          std::clamp(arch.weights.bits + (arch.weights.trellis ? 1 : 0), kMaxCodeBits - 1, kMaxCodeBits);
      set_architecture(module, arch);
    }
    for (const size_t count : {losses.size(), widths.size()}) {
      if (count > 0 && count != most_sensitive.size())
        throw InputError("losses and widths need an entry for each matrix that most-sensitive lists");
    }
    const mlir::SymbolTable symbols(module);
    auto network = only_op<llm::NetworkOp>(module);
    const auto embeddings = matrices_of(symbols, network.getOps<llm::EmbedOp>(), [](llm::EmbedOp op) { return op; });
    const auto routers = matrices_of(symbols, network.getOps<llm::RouteOp>(),
                                     [](llm::RouteOp op) { return op.getLogits().getDefiningOp(); });
    const llvm::SetVector<llm::MatrixOp> in_layers = layer_matrices(network, symbols);
    const std::vector<llm::MatrixOp> ranked =
        most_sensitive.empty() ? in_fixed_order(in_layers.getArrayRef()) : as_listed(symbols);

    // The ranked matrices come first.
    llvm::SetVector<llm::MatrixOp> matrices(ranked.begin(), ranked.end());
    for (const auto matrix : module.getOps<llm::MatrixOp>()) matrices.insert(matrix);
    std::vector<Claim> claims;
    for (const llm::MatrixOp matrix : matrices) {
      const size_t index = claims.size();
      const Role role = embeddings.contains(matrix)   ? Role::kEmbedding
                        : !in_layers.contains(matrix) ? Role::kHead
                        : routers.contains(matrix)    ? Role::kRouter
                                                      : Role::kLayer;
      claims.push_back({matrix_of(matrix), role, index < ranked.size()});
      claims.back().on_grid = llvm::is_contained(on_grid, claims.back().matrix.name);
      if (index < losses.size()) claims.back().loss = losses[index];
    }
    allot_widths(claims, arch);
    for (size_t index = 0; index < claims.size(); ++index) {
      if (index < widths.size()) claims[index].set_width(widths[index], arch);
      llm::MatrixOp matrix = matrices[index];
      matrix.setPlanes(llvm::ArrayRef(claims[index].matrix.planes));
      matrix.setTrellis(claims[index].matrix.trellis);
    }
  }

  std::vector<llm::MatrixOp> as_listed(const mlir::SymbolTable& symbols) {
    llvm::SetVector<llm::MatrixOp> matrices;
    for (const std::string& name : most_sensitive) {
      const auto matrix = symbols.lookup<llm::MatrixOp>(name);
      if (!matrix) throw InputError("most-sensitive lists " + name + ", which is not an llm.matrix");
      matrices.insert(matrix);
    }
    return {matrices.begin(), matrices.end()};
  }
};

}  // namespace
}  // namespace hardwire::passes
