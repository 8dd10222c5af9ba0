// llm-quantize: gives each matrix its width. compiler/quantize rounds the values later, a matrix at a time.
#include <map>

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

// Without measurements: routers, the small matrices that fill the KV cache, those that write the residual stream, then
// the rest with the experts last, each kind from the first layer on.
std::vector<llm::MatrixOp> in_fixed_order(std::vector<llm::MatrixOp> matrices) {
  const auto rank = [](llm::MatrixOp matrix) {
    static constexpr llvm::StringLiteral kOrder[] = {"router", "v",    "k",           "latent",    "k_rope",     "v_up",
                                                     "k_up",   "down", "shared_down", "o",         "q_down",     "q",
                                                     "q_rope", "up",   "gate",        "shared_up", "shared_gate"};
    return llvm::find(kOrder, matrix.getSymName().rsplit('.').second) - kOrder;
  };
  std::multimap<int64_t, llm::MatrixOp> ranked;
  for (const llm::MatrixOp matrix : matrices) ranked.emplace(rank(matrix), matrix);
  llvm::copy(llvm::make_second_range(ranked), matrices.begin());
  return matrices;
}

struct Quantize : Throwing<impl::QuantizeBase<Quantize>> {
  using Throwing::Throwing;

  void run(mlir::ModuleOp module, Architecture& arch) override {
    const auto& weights = arch.weights;
    const mlir::SymbolTable symbols(module);
    for (const auto matrix : module.getOps<llm::MatrixOp>()) set_bits(matrix, weights.high_bits, weights.code_bits);

    std::vector<llm::MatrixOp> in_layers;
    int64_t total = 0;
    for (auto linear : only_op<llm::NetworkOp>(module).getOps<llm::LinearOp>()) {
      if (!linear.getLayer()) continue;
      in_layers.push_back(symbols.lookup<llm::MatrixOp>(linear.getMatrix()));
      set_bits(in_layers.back(), weights.bits, weights.code_bits);
      total += weights_in(in_layers.back());
    }

    auto left = static_cast<int64_t>(weights.high_share * static_cast<double>(total));
    for (const llm::MatrixOp matrix : most_sensitive.empty() ? in_fixed_order(in_layers) : as_listed(symbols)) {
      if (weights_in(matrix) > left) continue;
      left -= weights_in(matrix);
      set_bits(matrix, weights.high_bits, weights.code_bits);
    }
  }

  std::vector<llm::MatrixOp> as_listed(const mlir::SymbolTable& symbols) {
    std::vector<llm::MatrixOp> matrices;
    for (const std::string& name : most_sensitive) {
      matrices.push_back(symbols.lookup<llm::MatrixOp>(name));
      if (!matrices.back()) throw InputError(name + " is not an llm.matrix");
    }
    return matrices;
  }
};

}  // namespace
}  // namespace hardwire::passes
