#include "compiler/dialect/fabric.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/DialectImplementation.h>

#include "compiler/dialect/convert.h"
#include "compiler/dialect/fabric_sharding.h"
#include "compiler/dialect/fabric_timing.h"

namespace hardwire::fabric {
namespace {

Memory memory_of(mlir::Operation* stateful) {
  return memory_in(stateful->getAttrOfType<mlir::StringAttr>("memory"), Memory::kSram);
}

// A head's matrix has a row for each channel of its key, and a column for each of its value.
State recurrent_state(InstructionOp op) {
  const int64_t size = int64_t{head_dim_of(op)} * width_of(op->getResult(0));
  return {State::Kind::kRecurrent, static_cast<int>(std::min<int64_t>(size, INT32_MAX)), memory_of(op)};
}

AttentionShape recurrent_shape(InstructionOp op, int banks) {
  return {.query_width = held_width(op->getResult(0)),
          .head_dim = width_of(op->getResult(0)) / width_of(op->getOperand(3)),
          .banks = banks,
          .memory = memory_of(op),
          .state_rows = head_dim_of(op),
          .state_bits = kStateBits};
}

}  // namespace
}  // namespace hardwire::fabric

// clang-format off
#include "compiler/dialect/fabric_dialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "compiler/dialect/fabric_types.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "compiler/dialect/fabric_attributes.cpp.inc"
#include "compiler/dialect/fabric_interfaces.cpp.inc"
#define GET_OP_CLASSES
#include "compiler/dialect/fabric_ops.cpp.inc"
// clang-format on

namespace hardwire::fabric {
using mlir::LogicalResult;
using mlir::success;

namespace {

// The counts that later passes rely on.
LogicalResult verify_counts(StageOp stage) {
  if (const GridAttr grid = stage.getGridAttr(); grid && std::min(grid.getRows(), grid.getColumns()) < 1) {
    return stage.emitOpError() << "must have a tile in its grid";
  }
  for (InstructionOp instruction : stage.getOps<InstructionOp>()) {
    const ExpertsAttr experts = instruction.getExpertsAttr();
    const bool is_sound = experts ? experts.getActive() >= 1 && experts.getActive() <= experts.getCount()
                                  : !mlir::isa<RouteOp>(*instruction);
    if (!is_sound) return instruction.emitOpError() << "must have experts, and use from one to all of them";
  }
  return success();
}

}  // namespace

void FabricDialect::initialize() {
  addTypes<WideType, BlocksType, CandidatesType>();
  addAttributes<GridAttr, SlicesAttr, KvAttr, TimingAttr, ExpertsAttr, ShareAttr>();
  addOperations<
#define GET_OP_LIST
#include "compiler/dialect/fabric_ops.cpp.inc"
      >();
}

Buffer buffer_for(mlir::Value value) {
  if (const auto wide = mlir::dyn_cast<WideType>(value.getType())) return {Buffer::Kind::kWide, wide.getWidth()};
  if (const auto blocks = mlir::dyn_cast<BlocksType>(value.getType()))
    return {Buffer::Kind::kBlocks, blocks.getWidth()};
  return {Buffer::Kind::kCandidates, mlir::cast<CandidatesType>(value.getType()).getWidth()};
}

bool has_one_width(mlir::Operation* op) {
  const int width = width_of(op->getResult(0));
  return llvm::all_of(op->getOperands(), [&](mlir::Value input) { return width_of(input) == width; });
}

mlir::Type type_for(mlir::MLIRContext* context, OperandKind kind, int width) {
  if (kind == OperandKind::kBlocks) return BlocksType::get(context, width);
  if (kind == OperandKind::kCandidates) return CandidatesType::get(context, width);
  return WideType::get(context, width);
}

InstructionOp writer_of(mlir::Value value) {
  while (auto stage = value.getDefiningOp<StageOp>()) value = stage.getBody()->getTerminator()->getOperand(0);
  return value.getDefiningOp<InstructionOp>();
}

LogicalResult ChipOp::verify() {
  if (getOps<StageOp>().empty()) return emitOpError() << "must have a stage";
  if (const KvAttr kv = getKvAttr(); kv && kv.getBanks() < 1) return emitOpError() << "must have a KV bank";
  mlir::Operation* previous = nullptr;
  for (StageOp stage : getOps<StageOp>()) {
    if (mlir::failed(verify_counts(stage))) return mlir::failure();
    if (previous != nullptr) {
      for (mlir::Operation* user : previous->getUsers()) {
        if (user->getParentOp() != stage) return user->emitOpError() << "reads a stream that skips a stage";
      }
    }
    previous = stage;
  }
  return success();
}

LogicalResult SendOp::verify() {
  if (llvm::equal(getOperation()->getOperandTypes(), getOperation()->getParentOp()->getResultTypes())) return success();
  return emitOpError() << "must send what its stage gives";
}

LogicalResult PartOp::verify() {
  if (!llvm::is_contained(Part::kKindNames, getKind())) return emitOpError() << "has the unknown kind " << getKind();
  return success();
}

LogicalResult EmbedOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  return llm::verify_matrix(*this, getConstantAttr(), 0, width_of(getResult()), symbols);
}

LogicalResult LinearOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  return llm::verify_matrix(*this, getConstantAttr(), width_of(getResult()), width_of(getInput()), symbols);
}

LogicalResult HeadOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  return llm::verify_matrix(*this, getConstantAttr(), width_of(getResult()), width_of(getInput()), symbols);
}

LogicalResult NormOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  return llm::verify_gain(*this, getConstantAttr(), width_of(getInput()), /*per_head=*/false, symbols);
}

LogicalResult HeadNormOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  return llm::verify_gain(*this, getConstantAttr(), width_of(getInput()), /*per_head=*/true, symbols);
}

LogicalResult RopeOp::verifySymbolUses(mlir::SymbolTableCollection& symbols) {
  return llm::verify_rope_table(*this, getConstantAttr(), width_of(getInput()), static_cast<int>(getHeadDim()),
                                symbols);
}

LogicalResult AttentionOp::verify() {
  return llm::verify_heads(*this, width_of(getQuery()), width_of(getKey()), static_cast<int>(getHeadDim()));
}

State AttentionOp::wholeState() { return {State::Kind::kKeyValue, width_of(getKey()), memory_of(*this)}; }

AttentionShape AttentionOp::heldShape(int banks) {
  return {.query_width = held_width(getQuery()),
          .kv_width = held_width(getKey()),
          .head_dim = static_cast<int>(getHeadDim()),
          .banks = banks,
          .memory = wholeState().memory,
          .window = static_cast<int>(getWindow().value_or(0)),
          .is_capped = getLimit().has_value(),
          .has_sinks = getConstant().has_value() && !getCenters(),
          .rotates = getRotates()};
}

State LatentAttentionOp::wholeState() {
  return {State::Kind::kLatent, width_of(getLatent()) + width_of(getRotatedKey()), memory_of(*this)};
}

// The latent and the rotated key are cached as one head.
AttentionShape LatentAttentionOp::heldShape(int banks) {
  const State whole = wholeState();
  return {held_width(getQuery()) + held_width(getRotatedQuery()),
          whole.width,
          whole.width,
          banks,
          /*latent=*/true,
          whole.memory};
}

State SelectPositionsOp::wholeState() { return {State::Kind::kLatent, width_of(getKey()), memory_of(*this)}; }

AttentionShape SelectPositionsOp::heldShape(int banks) {
  const int key = width_of(getKey());
  return {width_of(getQuery()), key, key, banks, /*latent=*/true, memory_of(*this)};
}

State ConvolveOp::wholeState() {
  return {State::Kind::kRecentInputs, static_cast<int>(getTaps() - 1) * width_of(getInput()), memory_of(*this)};
}

AttentionShape ConvolveOp::heldShape(int banks) {
  const int width = held_width(getResult());
  return {.query_width = width,
          .head_dim = width,
          .banks = banks,
          .memory = memory_of(*this),
          .state_rows = static_cast<int>(getTaps() - 1),
          .state_bits = kWideBits};
}

}  // namespace hardwire::fabric
