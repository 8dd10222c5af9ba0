#include "compiler/import/inventory.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "compiler/dialect/convert.h"

namespace hardwire {
namespace {

using Kind = TensorShape::Kind;

// A rectangle of a tensor.
struct Slice {
  mlir::StringAttr tensor;
  Kind kind;
  int first_row, first_column, rows, columns;
  int copies = 1;
};

// The slices that a constant or a step names itself.
llvm::SmallVector<Slice, 2> slices_of(mlir::Operation* op) {
  llvm::SmallVector<Slice, 2> slices;
  if (auto matrix = mlir::dyn_cast<llm::MatrixOp>(op)) {
    const int first_row = llm::int_or(matrix.getFirstRowAttr(), 0), copies = llm::int_or(matrix.getCopiesAttr(), 1);
    const auto rows = static_cast<int>(matrix.getRows());
    slices.push_back({matrix.getTensorAttr(), Kind::kMatrix, first_row, llm::int_or(matrix.getFirstColumnAttr(), 0),
                      rows, static_cast<int>(matrix.getColumns()), copies});
    if (matrix.getBiasAttr()) slices.push_back({matrix.getBiasAttr(), Kind::kBias, 0, first_row, 1, rows, copies});
  } else if (auto gain = mlir::dyn_cast<llm::GainOp>(op); gain && gain.getTensorAttr()) {
    slices.push_back({gain.getTensorAttr(), Kind::kGain, 0, llm::int_or(gain.getFirstColumnAttr(), 0), 1,
                      static_cast<int>(gain.getWidth())});
  } else if (auto attention = mlir::dyn_cast<llm::AttentionOp>(op); attention && attention.getSinksAttr()) {
    const int heads = llm::width_of(attention.getQuery()) / static_cast<int>(attention.getHeadDim());
    slices.push_back({attention.getSinksAttr(), Kind::kBias, 0, 0, 1, heads});
  }
  return slices;
}

std::vector<mlir::Operation*> steps_in_listing_order(llm::NetworkOp network) {
  std::vector<std::pair<std::pair<int, int>, mlir::Operation*>> ranked;
  mlir::Attribute layer;
  int section = 0;
  for (mlir::Operation& step : network.getOps()) {
    if (std::exchange(layer, step.getAttr("layer")) != step.getAttr("layer")) ++section;
    auto norm = mlir::dyn_cast<llm::NormOp>(step);
    const int kind = !norm ? 2 : norm.getPerHead() ? 1 : 0;
    ranked.push_back({{section, section == 0 ? 0 : kind}, &step});  // The embedding stays first.
  }
  llvm::stable_sort(ranked, llvm::less_first());
  const auto steps = llvm::make_second_range(ranked);
  return {steps.begin(), steps.end()};
}

}  // namespace

WeightCounts count_weights(mlir::ModuleOp module) {
  WeightCounts counts;
  const size_t constants = module.getBody()->getOperations().size();
  llvm::DenseSet<std::pair<mlir::StringAttr, int64_t>> counted(constants);  // By tensor and top left corner.
  const auto count_parameters = [&](mlir::Operation& op) {
    for (const Slice& slice : slices_of(&op)) {
      if (!counted.insert({slice.tensor, int64_t{slice.first_row} << 32 | slice.first_column}).second) continue;
      counts.parameters += int64_t{slice.rows} * slice.columns * slice.copies;
    }
  };
  llvm::DenseMap<mlir::StringAttr, int64_t> columns(constants);
  for (mlir::Operation& op : module.getOps()) {
    count_parameters(op);
    if (auto matrix = mlir::dyn_cast<llm::MatrixOp>(op)) columns[matrix.getSymNameAttr()] = matrix.getColumns();
  }
  for (mlir::Operation& step : only_op<llm::NetworkOp>(module).getOps()) {
    count_parameters(step);
    if (auto linear = mlir::dyn_cast<llm::LinearOp>(step)) {
      counts.macs_per_token += llm::width_of(linear) * columns.lookup(linear.getMatrixAttr().getAttr());
    }
  }
  return counts;
}

std::vector<TensorShape> list_tensors(mlir::ModuleOp module) {
  const mlir::SymbolTable symbols(module);
  std::vector<TensorShape> tensors;
  llvm::DenseMap<mlir::StringAttr, size_t> places;
  for (mlir::Operation* step : steps_in_listing_order(only_op<llm::NetworkOp>(module))) {
    const mlir::FlatSymbolRefAttr constant = llm::constant_symbol(step);
    for (const Slice& slice : slices_of(constant ? symbols.lookup(constant.getAttr()) : step)) {
      const auto [place, is_new] = places.try_emplace(slice.tensor, tensors.size());
      if (is_new) tensors.push_back({.name = slice.tensor.str(), .kind = slice.kind});
      TensorShape& tensor = tensors[place->second];
      tensor.rows = std::max(tensor.rows, slice.first_row + slice.rows);
      tensor.columns = std::max(tensor.columns, slice.first_column + slice.columns);
    }
  }
  return tensors;
}

}  // namespace hardwire
