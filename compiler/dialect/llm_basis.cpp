#include "compiler/dialect/llm_basis.h"

#include <llvm/ADT/SetVector.h>

#include <optional>
#include <utility>

#include "compiler/dialect/convert.h"

namespace hardwire::llm {
namespace {

// A route passes its first operand on to the experts.
bool passes_on(mlir::OpOperand& use) { return mlir::isa<RouteOp>(use.getOwner()) && use.getOperandNumber() == 0; }

llvm::SmallVector<mlir::Operation*> readers_of(mlir::Value value) {
  llvm::SmallVector<mlir::Operation*> readers;
  for (mlir::OpOperand& use : value.getUses()) {
    if (!passes_on(use)) readers.push_back(use.getOwner());
    if (passes_on(use)) readers.append(readers_of(use.getOwner()->getResult(0)));
  }
  return readers;
}

// The matrices that would take the gain, or nothing if the gain must stay.
std::optional<llvm::SetVector<MatrixOp>> matrices_after(GainOp gain, const mlir::SymbolTable& symbols,
                                                        const Readers& readers) {
  const auto reads_the_gain = [&](mlir::Operation* step) {
    if (!mlir::isa<LinearOp>(step)) return false;
    auto route = step->getOperand(0).getDefiningOp<RouteOp>();
    auto norm = (route ? route.getOperation() : step)->getOperand(0).getDefiningOp<NormOp>();
    return norm && norm.getGain() == gain.getSymName();
  };
  if (!gain.getTensor() || !gain.getEpsilon() || gain.getFirstColumn() != 0 || gain.getOffsets()) return std::nullopt;
  llvm::SetVector<MatrixOp> matrices;
  for (mlir::Operation* norm : readers.lookup(gain.getSymNameAttr())) {
    if (mlir::cast<NormOp>(norm).getPerHead()) return std::nullopt;
    for (mlir::Operation* user : readers_of(norm->getResult(0))) {
      auto linear = mlir::dyn_cast<LinearOp>(user);
      if (!linear) return std::nullopt;
      auto matrix = symbols.lookup<MatrixOp>(linear.getMatrix());
      if (matrix.getColumns() != gain.getWidth() || matrix.getInputGain() ||
          !llvm::all_of(readers.lookup(matrix.getSymNameAttr()), reads_the_gain)) {
        return std::nullopt;
      }
      matrices.insert(matrix);
    }
  }
  return matrices;
}

// Whether rotating the step's operands rotates its result in the same way.
bool commutes_with_rotation(mlir::Operation* step, const mlir::SymbolTable& symbols) {
  if (auto norm = mlir::dyn_cast<NormOp>(step)) {
    return !norm.getPerHead() && !symbols.lookup<GainOp>(norm.getGain()).getTensor();
  }
  return mlir::isa<AddOp, RouteOp, CombineOp>(step);
}

// The values that rotate with the embedding: all that can be reached from it without passing through a matrix.
llvm::SetVector<mlir::Value> residual_stream(NetworkOp network, const mlir::SymbolTable& symbols) {
  llvm::SetVector<mlir::Value> stream;
  for (auto embed : network.getOps<EmbedOp>()) stream.insert(embed);
  const auto visit = [&](mlir::Operation* step) {
    if (mlir::isa<EmbedOp, LinearOp>(step)) return;
    if (!commutes_with_rotation(step, symbols)) {
      throw OpError(step,
                    "the residual stream cannot be rotated, because this " + step->getName().getStringRef().str() +
                        " treats the stream's channels differently; only llm.linear, llm.add and an llm.norm without a "
                        "gain may read or write a rotated stream",
                    "rotate=false");
    }
    const bool has_logits = mlir::isa<RouteOp, CombineOp>(step);
    for (mlir::OpOperand& use : step->getOpOperands()) {
      if (!has_logits || use.getOperandNumber() != 1) stream.insert(use.get());
    }
    stream.insert(step->result_begin(), step->result_end());
  };
  for (size_t done = 0; done < stream.size(); ++done) {  // NOLINT(modernize-loop-convert): visiting adds to the stream.
    const mlir::Value value = stream[done];
    visit(value.getDefiningOp());
    llvm::for_each(value.getUsers(), visit);
  }
  return stream;
}

}  // namespace

bool fold_gains(mlir::ModuleOp module) {
  const mlir::SymbolTable symbols(module);
  const Readers readers = readers_of_constants(only_op<NetworkOp>(module));
  bool folded = false;
  for (auto gain : module.getOps<GainOp>()) {
    const auto matrices = matrices_after(gain, symbols, readers);
    if (!matrices) continue;
    for (MatrixOp matrix : *matrices) {
      matrix.setInputGainAttr(gain.getTensorAttr());
      matrix.setTransformAttr(gain.getTransformAttr());
    }
    gain.removeTransformAttr();
    gain.removeTensorAttr();  // The norm keeps a gain of ones, so that folding changes the ROM and not the program.
    folded = true;
  }
  return folded;
}

void rotate_stream(mlir::ModuleOp module) {
  const mlir::SymbolTable symbols(module);
  auto network = only_op<NetworkOp>(module);
  const llvm::SetVector<mlir::Value> stream = residual_stream(network, symbols);
  // Whether the step needs its matrix's columns rotated, and its rows. An embedding's result lies along its columns.
  const auto sides = [&](mlir::Operation* step) {
    if (mlir::isa<EmbedOp>(step)) return std::pair(true, false);
    return std::pair(stream.contains(step->getOperand(0)), stream.contains(step->getResult(0)));
  };
  const Readers readers = readers_of_constants(network);
  for (auto matrix : module.getOps<MatrixOp>()) {
    const auto steps = readers.lookup(matrix.getSymNameAttr());
    for (mlir::Operation* step : steps) {
      if (sides(step) != sides(steps.front())) {
        throw OpError(matrix,
                      "the residual stream cannot be rotated, because only some of the steps that share this "
                      "matrix read or write the stream",
                      "rotate=false");
      }
      matrix.setRotateInputs(sides(step).first);
      matrix.setRotateOutputs(sides(step).second);
    }
  }
}

}  // namespace hardwire::llm
