#include "compiler/dialect/llm.h"

#include <optional>
#include <string_view>

#include "models/isa/format.h"

#include "compiler/dialect/llm_dialect.cpp.inc"
#define GET_OP_CLASSES
#include "compiler/dialect/llm_ops.cpp.inc"

namespace hardwire::llm {
using mlir::LogicalResult;
using mlir::success;

namespace {

constexpr std::optional<Opcode> opcode_of_name(std::string_view name) {
  return opcode_named(name.substr(name.find('.') + 1));
}

template <typename... Ops>
constexpr bool steps_have_opcodes() {
  return ((!Ops::template hasTrait<mlir::OpTrait::HasParent<NetworkOp>::Impl>() ||
           opcode_of_name(Ops::getOperationName()).has_value()) &&
          ...);
}

// A new step therefore needs a new Opcode, and the float interpreter's switch does not build until it has that case.
static_assert(steps_have_opcodes<
#define GET_OP_LIST
#include "compiler/dialect/llm_ops.cpp.inc"
                  >(),
              "every llm step needs a row of its own name in rtl/spec/isa.toml");

}  // namespace

void LlmDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "compiler/dialect/llm_ops.cpp.inc"
      >();
}

Opcode opcode_of(mlir::Operation* step) {
  if (auto norm = mlir::dyn_cast<NormOp>(step); norm && norm.getPerHead()) return Opcode::kHeadNorm;
  if (llvm::any_of(step->getUsers(), llvm::IsaPred<SampleOp>)) return Opcode::kHead;
  return opcode_of_name(step->getName().getStringRef()).value();
}

mlir::FlatSymbolRefAttr constant_symbol(mlir::Operation* step) {
  for (const char* name : {"matrix", "gain", "table", "sinks"}) {
    if (const auto symbol = step->getAttrOfType<mlir::FlatSymbolRefAttr>(name)) return symbol;
  }
  return nullptr;
}

Readers readers_of_constants(NetworkOp network) {
  Readers readers;
  for (mlir::Operation& step : network.getOps()) {
    if (const auto symbol = constant_symbol(&step)) readers[symbol.getAttr()].push_back(&step);
  }
  return readers;
}

void scale_constant(mlir::Operation* constant, double factor) {
  const auto before = constant->getAttrOfType<mlir::FloatAttr>("scale");
  const double scale = (before ? before.getValueAsDouble() : 1) * factor;
  constant->setAttr("scale", mlir::Builder(constant->getContext()).getF64FloatAttr(scale));
}

LogicalResult verify_matrix(mlir::Operation* user, mlir::FlatSymbolRefAttr name, int rows, int columns,
                            mlir::SymbolTableCollection& symbols) {
  auto matrix = symbols.lookupNearestSymbolFrom<MatrixOp>(user, name);
  if (!matrix) return user->emitOpError() << name << " is not an llm.matrix";
  const int64_t active = matrix.getActive();
  if (static_cast<int>(matrix.getColumns()) != columns && active * matrix.getColumns() != columns) {
    return user->emitOpError() << "needs " << columns << " columns, but " << name << " has " << matrix.getColumns();
  }
  if (rows != 0 && active * matrix.getRows() != rows) {
    return user->emitOpError() << "needs " << rows << " rows, but " << name << " has " << active * matrix.getRows();
  }
  return success();
}

LogicalResult verify_gain(mlir::Operation* user, mlir::FlatSymbolRefAttr name, int width, bool per_head,
                          mlir::SymbolTableCollection& symbols) {
  auto gain = symbols.lookupNearestSymbolFrom<GainOp>(user, name);
  if (!gain) return user->emitOpError() << name << " is not an llm.gain";
  if (gain.getEpsilon().has_value() != user->getName().getStringRef().ends_with("norm"))
    return user->emitOpError() << name << " must have an epsilon if a norm reads it, and only then";
  const auto channels = static_cast<int>(gain.getWidth());
  if (per_head ? width % channels == 0 : width == channels) return success();
  return user->emitOpError() << "has " << width << " channels, but " << name << " has " << channels;
}

LogicalResult verify_rope_table(mlir::Operation* user, mlir::FlatSymbolRefAttr name, int width, int head_dim,
                                mlir::SymbolTableCollection& symbols) {
  auto table = symbols.lookupNearestSymbolFrom<RopeTableOp>(user, name);
  if (!table) return user->emitOpError() << name << " is not an llm.rope_table";
  const int64_t rotated = 2 * std::ssize(table.getFrequencies());
  if (rotated != head_dim)
    return user->emitOpError() << "has a head_dim of " << head_dim << ", but " << name << " rotates " << rotated
                               << " channels";
  if (width % head_dim == 0) return success();
  return user->emitOpError() << "has " << width << " channels, which are not a whole number of heads of " << head_dim;
}

LogicalResult verify_heads(mlir::Operation* attention, int query_width, int key_width, int head_dim) {
  if (key_width == 0 || query_width % key_width != 0) {
    return attention->emitOpError() << "must have a whole number of query heads for each key, but the query is "
                                    << query_width << " wide and the key " << key_width;
  }
  if (key_width % head_dim == 0) return success();
  return attention->emitOpError() << "has a key of " << key_width
                                  << " channels, which are not a whole number of heads of " << head_dim;
}

LogicalResult MatrixOp::verify() {
  if (getActive() > getCopies()) return emitOpError() << "cannot use more copies than it has";
  if (!getPlanes()) return success();
  const llvm::ArrayRef<int32_t> planes = *getPlanes();
  const int bits = weight_bits(planes);
  if (bits >= 2 && bits <= 16 && llvm::all_of(planes, [](int plane) { return plane >= 1 && plane <= 8; }))
    return success();
  return emitOpError() << "must have 2 to 16 bits, in planes of 1 to 8";
}

LogicalResult EmbedOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  return verify_matrix(*this, getMatrixAttr(), 0, width_of(getResult()), symbols);
}

LogicalResult LinearOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  return verify_matrix(*this, getMatrixAttr(), width_of(getResult()), width_of(getInput()), symbols);
}

LogicalResult NormOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  return verify_gain(*this, getGainAttr(), width_of(getInput()), getPerHead(), symbols);
}

LogicalResult RopeOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  return verify_rope_table(*this, getTableAttr(), width_of(getInput()), static_cast<int>(getHeadDim()), symbols);
}

LogicalResult AttentionOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  const int heads = width_of(getQuery()) / static_cast<int>(getHeadDim());
  return getSinks() ? verify_gain(*this, getSinksAttr(), heads, /*per_head=*/false, symbols) : success();
}

LogicalResult RouteOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  return getGain() ? verify_gain(*this, getGainAttr(), width_of(getLogits()), /*per_head=*/false, symbols) : success();
}

LogicalResult ConvolveOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  if (getTaps() < 2) return emitOpError() << "must have at least 2 taps";
  return verify_gain(*this, getGainAttr(), width_of(getInput()) * static_cast<int>(getTaps()), /*per_head=*/false,
                     symbols);
}

LogicalResult GatedDeltaOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  return verify_gain(*this, getGainAttr(), width_of(getStep()), /*per_head=*/false, symbols);
}

LogicalResult StateSpaceOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  return verify_gain(*this, getGainAttr(), width_of(getStep()), /*per_head=*/false, symbols);
}

LogicalResult GluOp::verify() {
  if (width_of(getGate()) == 1 || getGate().getType() == getUp().getType()) return success();
  return emitOpError() << "must have a gate of one value, or one as wide as its result";
}

LogicalResult AttentionOp::verify() {
  return verify_heads(*this, width_of(getQuery()), width_of(getKey()), static_cast<int>(getHeadDim()));
}

LogicalResult SampleOp::verify() {
  if (getLogits().getDefiningOp<LinearOp>() && getLogits().hasOneUse()) return success();
  return emitOpError() << "must be the only user of an llm.linear";
}

}  // namespace hardwire::llm
