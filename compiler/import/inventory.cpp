#include "compiler/import/inventory.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringMap.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>

#include "compiler/dialect/convert.h"

namespace hardwire {
namespace {

using Kind = TensorShape::Kind;

// What a constant names of a tensor: `copies` times `elements` values, which start at `corner`.
struct Slice {
  mlir::StringAttr tensor;
  int64_t corner, elements;
  int copies = 1;
};

llvm::SmallVector<Slice, 2> slices_of(mlir::Operation* op) {
  llvm::SmallVector<Slice, 2> slices;
  if (auto matrix = mlir::dyn_cast<llm::MatrixOp>(op)) {
    const int64_t rows = matrix.getRows(), first_row = llm::int_or(matrix.getFirstRowAttr(), 0);
    const int copies = llm::int_or(matrix.getCopiesAttr(), 1);
    slices.push_back({matrix.getTensorAttr(), first_row << 32 | llm::int_or(matrix.getFirstColumnAttr(), 0),
                      rows * matrix.getColumns(), copies});
    if (matrix.getBiasAttr()) slices.push_back({matrix.getBiasAttr(), first_row, rows, copies});
  } else if (auto gain = mlir::dyn_cast<llm::GainOp>(op); gain && gain.getTensorAttr()) {
    slices.push_back({gain.getTensorAttr(), llm::int_or(gain.getFirstColumnAttr(), 0), int64_t{gain.getWidth()}});
  }
  return slices;
}

// One more than the last place that `count` rows or values take.
int reach(int first, const RowPattern& pattern, int count) {
  int last = 0;
  for (int i = std::max<int>(0, count - std::max<int>(static_cast<int>(pattern.offsets.size()), 1)); i < count; ++i)
    last = std::max(last, pattern.place_of(i));
  return first + last + 1;
}

// Keeps each tensor once, just large enough for all that is named of it.
class TensorList {
 public:
  void add(llm::MatrixOp op) {
    const Matrix matrix = matrix_of(op);
    const Derivation& from = matrix.from;
    const int outputs = reach(from.first_row, from.pattern, matrix.rows), inputs = from.first_column + matrix.columns;
    add_copies({from.tensor, from.transposed ? inputs : outputs, from.transposed ? outputs : inputs, Kind::kMatrix,
                extents_of(op)},
               matrix.copies);
    if (!from.bias.empty())
      add_copies({from.bias, 1, from.own_bias ? matrix.rows : outputs, Kind::kBias}, matrix.copies);
  }

  void add(llm::GainOp op) {
    const Gain gain = gain_of(op);
    if (gain.from.tensor.empty()) return;
    add({gain.from.tensor, 1, reach(gain.from.first_column, gain.from.pattern, gain.width),
         gain.of_norm ? Kind::kGain : Kind::kBias, extents_of(op)});
  }

  std::vector<TensorShape> take() { return std::move(tensors_); }

 private:
  static std::vector<int64_t> extents_of(auto constant) {
    return constant.getExtents().value_or(llvm::ArrayRef<int64_t>()).vec();
  }

  void add_copies(TensorShape one, int copies) {
    if (!is_numbered(one.name)) {
      one.rows *= copies;
      if (one.kind == Kind::kBias && copies > 1) one.stacked = {copies, one.columns};
      return add(std::move(one));
    }
    for (int copy = 0; copy < copies; ++copy) add({numbered(one.name, copy), one.rows, one.columns, one.kind});
  }

  void add(TensorShape part) {
    if (!part.stacked.empty()) {
      const int64_t elements = std::reduce(part.stacked.begin(), part.stacked.end(), int64_t{1}, std::multiplies());
      part.columns = static_cast<int>(part.stacked.back());
      part.rows = static_cast<int>(elements / part.columns);
    }
    const auto [place, is_new] = places_.try_emplace(part.name, tensors_.size());
    if (is_new) return tensors_.push_back(std::move(part));
    TensorShape& tensor = tensors_[place->second];
    tensor.rows = std::max(tensor.rows, part.rows);
    tensor.columns = std::max(tensor.columns, part.columns);
    tensor.stacked = std::max(tensor.stacked, part.stacked);
  }

  std::vector<TensorShape> tensors_;
  llvm::StringMap<size_t> places_;
};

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
  llvm::DenseMap<mlir::StringAttr, int64_t> columns(constants);
  for (mlir::Operation& op : module.getOps()) {
    for (const Slice& slice : slices_of(&op)) {
      if (counted.insert({slice.tensor, slice.corner}).second) counts.parameters += slice.elements * slice.copies;
    }
    if (auto matrix = mlir::dyn_cast<llm::MatrixOp>(op)) columns[matrix.getSymNameAttr()] = matrix.getColumns();
  }
  for (mlir::Operation& step : only_op<llm::NetworkOp>(module).getOps()) {
    if (auto linear = mlir::dyn_cast<llm::LinearOp>(step)) {
      counts.macs_per_token += llm::width_of(linear) * columns.lookup(linear.getMatrixAttr().getAttr());
    }
  }
  return counts;
}

std::vector<TensorShape> list_tensors(mlir::ModuleOp module) {
  const mlir::SymbolTable symbols(module);
  TensorList tensors;
  for (mlir::Operation* step : steps_in_listing_order(only_op<llm::NetworkOp>(module))) {
    const mlir::FlatSymbolRefAttr symbol = llm::constant_symbol(step);
    mlir::Operation* constant = symbol ? symbols.lookup(symbol.getAttr()) : nullptr;
    if (const auto matrix = mlir::dyn_cast_or_null<llm::MatrixOp>(constant)) tensors.add(matrix);
    if (const auto gain = mlir::dyn_cast_or_null<llm::GainOp>(constant)) tensors.add(gain);
  }
  return tensors.take();
}

}  // namespace hardwire
