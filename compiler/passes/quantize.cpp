// llm-quantize: assigns a bit width to each matrix. compiler/quantize rounds the values later, a matrix at a time.
#include <llvm/ADT/SetVector.h>

#include <algorithm>
#include <map>
#include <vector>

#include "compiler/passes/passes.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_QUANTIZE
#include "compiler/passes/passes.h.inc"

namespace {

void set_bits(llm::MatrixOp matrix, int bits, int code_bits) {
  const std::vector<int> planes = planes_for(bits, code_bits);
  matrix.setPlanes(llvm::ArrayRef(planes));
}

int64_t weights_in(llm::MatrixOp matrix) {
  return int64_t{matrix.getRows()} * matrix.getColumns() * matrix.getCopies();
}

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

struct Quantize : Throwing<impl::QuantizeBase<Quantize>> {
  using Throwing::Throwing;

  void run(mlir::ModuleOp module, Architecture& arch) override {
    if (arch.weights.code_bits == kAuto) {  // The passes cannot time a design, so they take the weights' own width.
      arch.weights.code_bits = std::clamp(arch.weights.bits, kMaxCodeBits - 1, kMaxCodeBits);
      set_architecture(module, arch);
    }
    const auto& weights = arch.weights;
    const mlir::SymbolTable symbols(module);
    const llvm::SetVector<llm::MatrixOp> in_layers = layer_matrices(only_op<llm::NetworkOp>(module), symbols);
    // The 4-bit checkpoints that GPUs serve leave all but the experts wide, if the model has experts.
    const auto is_expert = [](llm::MatrixOp matrix) { return matrix.getActive() < matrix.getCopies(); };
    const bool only_experts = arch.is_gpu() && weights.bits <= 4 && llvm::any_of(in_layers, is_expert);
    int64_t total = 0;
    for (const auto matrix : module.getOps<llm::MatrixOp>()) {
      const bool is_narrow = in_layers.contains(matrix) && (!only_experts || is_expert(matrix));
      set_bits(matrix, is_narrow ? weights.bits : weights.high_bits, weights.code_bits);
      if (in_layers.contains(matrix)) total += weights_in(matrix);
    }

    auto left = static_cast<int64_t>(weights.high_share * static_cast<double>(total));
    for (const auto matrix : most_sensitive.empty() ? in_fixed_order(in_layers.getArrayRef()) : as_listed(symbols)) {
      if (!in_layers.contains(matrix) || weights_in(matrix) > left) continue;
      left -= weights_in(matrix);
      set_bits(matrix, weights.high_bits, weights.code_bits);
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
