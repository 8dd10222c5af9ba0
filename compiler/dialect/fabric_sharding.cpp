#include "compiler/dialect/fabric_sharding.h"

#include <array>
#include <numeric>

#include "compiler/dialect/convert.h"
#include "models/timing/link_format.h"

namespace hardwire::fabric {
namespace {

constexpr int kCandidateBytes = 8;  // A logit and its id.

ShardedOp sharded_writer(mlir::Value value) { return mlir::cast<ShardedOp>(*writer_of(value)); }

// The instruction that a result reaches after any steps that work on each head alone.
mlir::Operation* past_head_steps(mlir::Operation* user) {
  while (mlir::isa<HeadNormOp, RopeOp>(user) && user->hasOneUse()) user = *user->user_begin();
  return user;
}

// The values that one output sums over. Those of a layer's experts are all the active experts' channels.
int summed_columns(CombineOp combine) {
  auto experts = mlir::dyn_cast<LinearOp>(*writer_of(combine->getOperand(0)));
  return experts ? width_of(experts.getInput()) : width_of(combine->getOperand(0));
}

// Leaves each die with partial sums, if the dies can make the matrix's input in shares.
bool split_by_inputs(LinearOp linear, const Sharder& sharder) {
  const MatrixFormat matrix = format_of(constant_of(linear, sharder.symbols));
  const std::optional<int> granule = sharder.granule_of(linear.getInput());
  if (!granule || (matrix.copies > 1 && !linear.getExperts())) return false;
  const int share = sharder.share_of(matrix.columns, *granule);
  set_share(linear, Split::kInputs, share);
  sharder.shard(linear.getInput(), share);
  return true;
}

void split_term_by_inputs(CombineOp combine, int operand, const Sharder& sharder) {
  InstructionOp writer = writer_of(combine->getOperand(operand));
  const auto linear = mlir::dyn_cast<LinearOp>(*writer);
  if (linear && writer->hasOneUse() && split_by_inputs(linear, sharder)) return;
  throw OpError(combine,
                "operand " + std::to_string(operand) + " comes from " + name_of(writer) +
                    ", but a group of dies needs a matrix there that it can split by input columns",
                "--set die.group=1");
}

// Gives each die whole experts, in every instruction from the router on.
void split_by_expert(InstructionOp instruction, const Sharder& sharder) {
  const ExpertsAttr experts = instruction.getExpertsAttr();
  if (!experts || mlir::isa<RouteOp>(*instruction)) return;
  set_share(instruction, Split::kCopies, sharder.share_of(experts.getCount(), 1));
  for (const mlir::Value input : instruction->getOperands()) split_by_expert(writer_of(input), sharder);
}

// A GPU splits each expert as Megatron splits an MLP, and adds rounded sums.
void split_as_gpus_do(CombineOp combine, const Sharder& sharder) {
  if (combine.getShared()) split_term_by_inputs(combine, 2, sharder);
  if (sharder.arch.die.experts == ExpertSplit::kByTensor) split_term_by_inputs(combine, 0, sharder);
}

// Each expert's result is rounded by its own factors, so partial sums of different experts cannot travel as one. Every
// matrix is split by rows instead, and the dies exchange the experts' hidden values.
void split_by_rows(CombineOp combine, const Sharder& sharder) {
  auto down = mlir::dyn_cast<LinearOp>(*writer_of(combine.getOutputs()));
  if (!down || !sharder.granule_of(down)) return;
  const int width = width_of(combine.getResult()), share = sharder.share_of(width, 1);
  set_share(combine, Split::kOutputs, share);
  sharder.shard(down, share);
  insert_link_after(combine, Opcode::kAllGather, combine.getResult(), value_bytes(sharder.arch, width));

  const mlir::Value hidden = down.getInput();
  const std::optional<int> granule = writer_of(hidden).getExpertsAttr() ? sharder.granule_of(hidden) : std::nullopt;
  if (!granule) return;
  const MatrixFormat matrix = format_of(constant_of(down, sharder.symbols));
  const int64_t bits =
      int64_t{matrix.active} * block_count(matrix.columns) * (kBlockSize * kActivationBits + kExponentBits);
  sharder.shard(hidden, sharder.share_of(matrix.columns, *granule));
  insert_link_after(writer_of(hidden), Opcode::kAllGather, hidden, static_cast<int>(ceil_div(bits, 8)));
}

// A die holds every key head that its share of the readers needs, so with more dies than key heads some are held twice.
// Keys are held in runs of `granule`: one head, unless an op before needs several together.
int key_share(int width, int share, int key_width, int granule) {
  const auto run_of = [&](int reader) { return int64_t{reader} * key_width / width / granule; };
  int64_t most = 0;
  for (int first = 0; first < width; first += share)
    most = std::max(most, run_of(std::min(first + share, width) - 1) - run_of(first) + 1);
  return static_cast<int>(std::min<int64_t>(most * granule, key_width));
}

void shard_keys(InstructionOp reader, int share, const std::array<mlir::Value, 2>& keys, const Sharder& sharder) {
  int granule = head_dim_of(reader);
  for (const mlir::Value key : keys) granule = std::lcm(granule, sharder.granule_of(key).value_or(1));
  for (const mlir::Value key : keys)
    sharder.shard(key, key_share(width_of(reader->getResult(0)), share, width_of(key), granule));
}

}  // namespace

int Sharder::share_of(int whole, int granule) const {
  return static_cast<int>(std::min<int64_t>(whole, round_up(ceil_div(whole, arch.die.group), granule)));
}

// Readers that meet again in one instruction want the same share, as when one matrix makes both the key and the value.
std::optional<int> Sharder::granule_of(mlir::Value value) const {
  const auto meets_first = [&](mlir::Operation* user) {
    return past_head_steps(user) == past_head_steps(*value.user_begin());
  };
  if (!llvm::all_of(value.getUsers(), meets_first)) return std::nullopt;
  const std::optional<int> granule = sharded_writer(value).shardGranule(*this);
  return granule && mlir::isa<BlocksType>(value.getType()) ? std::lcm(*granule, kBlockSize) : granule;
}

void Sharder::shard(mlir::Value value, int share) const { sharded_writer(value).shardResult(*this, share); }

std::optional<int> Sharder::operand_granule(InstructionOp instruction, int own) const {
  for (const mlir::Value input : instruction->getOperands()) {
    const std::optional<int> granule = granule_of(input);
    if (!granule) return std::nullopt;
    own = std::lcm(own, *granule);
  }
  return own;
}

void Sharder::shard_with_operands(InstructionOp instruction, int share) const {
  set_share(instruction, Split::kOutputs, share);
  for (const mlir::Value input : instruction->getOperands()) shard(input, share);
}

std::optional<int> Sharder::recurrence_granule(InstructionOp instruction) const {
  if (!operand_granule(instruction)) return std::nullopt;
  const mlir::Value value = instruction->getOperand(2);
  return std::lcm(width_of(value) / width_of(instruction->getOperand(3)), granule_of(value).value_or(1));
}

void Sharder::shard_recurrence(InstructionOp instruction, int share) const {
  set_share(instruction, Split::kOutputs, share);
  shard_keys(instruction, share, {instruction->getOperand(0), instruction->getOperand(1)}, *this);
  const int width = width_of(instruction->getResult(0));
  for (const mlir::Value input : instruction->getOperands().drop_front(2))
    shard(input, static_cast<int>(int64_t{share} * width_of(input) / width));
}

int value_bytes(const Architecture& arch, int values) {
  return static_cast<int>(ceil_div(int64_t{values} * link_value_bits(arch), 8));
}

mlir::Value insert_link_after(InstructionOp position, Opcode opcode, mlir::ValueRange inputs, int bytes) {
  mlir::OpBuilder builder(position->getContext());
  builder.setInsertionPointAfter(position);
  const mlir::StringAttr label = builder.getStringAttr(position.getLabel() + "." + op_info(opcode).name);
  mlir::OperationState state(mlir::NameLoc::get(label), op_name(opcode), inputs, inputs[0].getType());
  state.addAttribute("label", label);
  state.addAttribute("link_bytes", builder.getI32IntegerAttr(bytes));
  if (const mlir::Attribute layer = position->getAttr("layer")) state.addAttribute("layer", layer);
  mlir::Value moved = inputs[0];
  mlir::Operation* link = builder.create(state);
  moved.replaceUsesWithIf(link->getResult(0),
                          [&](mlir::OpOperand& use) { return link->isBeforeInBlock(use.getOwner()); });
  return link->getResult(0);
}

void EmbedOp::shardWork(const Sharder& sharder) {
  set_share(*this, Split::kOutputs, sharder.share_of(width_of(getResult()), kBlockSize));
  insert_link_after(*this, Opcode::kAllGather, getResult(), value_bytes(sharder.arch, width_of(getResult())));
}

void HeadOp::shardWork(const Sharder& sharder) {
  set_share(*this, Split::kOutputs, sharder.share_of(width_of(getResult()), 1));
  insert_link_after(*this, Opcode::kAllGather, getResult(),
                    sharder.arch.die.group * sharder.arch.sampler.candidates * kCandidateBytes);
}

// One matrix, or each expert, is split by rows and reads its whole input. A matrix for each head is split by heads.
std::optional<int> LinearOp::shardGranule(const Sharder& sharder) {
  const MatrixFormat matrix = format_of(constant_of(*this, sharder.symbols));
  if (matrix.copies == 1 || getExperts()) return 1;
  return sharder.granule_of(getInput()) ? std::optional(matrix.rows) : std::nullopt;
}

void LinearOp::shardResult(const Sharder& sharder, int share) {
  const MatrixFormat matrix = format_of(constant_of(*this, sharder.symbols));
  if (matrix.copies == 1 || getExperts()) return set_share(*this, Split::kOutputs, share);
  set_share(*this, Split::kCopies, share / matrix.rows);
  sharder.shard(getInput(), share / matrix.rows * matrix.columns);
}

// A query, key or value is split by heads or not at all, so that attention waits for no collective.
void LinearOp::shardWork(const Sharder& sharder) {
  if (getExperts() || llvm::any_of((*this)->getUsers(), llvm::IsaPred<StatefulOp>) || !split_by_inputs(*this, sharder))
    return;
  insert_link_after(*this, Opcode::kAllReduce, getResult(),
                    link_sum_bytes(sharder.arch, width_of(getResult()), width_of(getInput())));
}

void CombineOp::shardWork(const Sharder& sharder) {
  const Architecture& arch = sharder.arch;
  const int width = width_of(getResult());
  const bool by_tensor = arch.die.experts == ExpertSplit::kByTensor;
  // A die's sum is of its own experts' wide terms, and the shared experts'.
  const int sum_bits = kWideBits + ceil_log2(width_of(getOutputs()) / width + 1);
  auto bytes = static_cast<int>(ceil_div(int64_t{width} * sum_bits, 8));
  if (arch.is_gpu()) {
    split_as_gpus_do(*this, sharder);
    bytes = link_sum_bytes(arch, width, summed_columns(*this));
    if (by_tensor) return void(insert_link_after(*this, Opcode::kAllReduce, getResult(), bytes));
  }
  if (by_tensor) return split_by_rows(*this, sharder);
  split_by_expert(*this, sharder);
  const mlir::Value sums = insert_link_after(*this, Opcode::kAllToAll, getResult(), bytes);
  insert_link_after(writer_of(sums), Opcode::kAllGather, sums, value_bytes(sharder.arch, width_of(sums)));
}

// Blocks stay whole, or the matrix that reads them would be split by inputs for no gain.
std::optional<int> NormOp::shardGranule(const Sharder& /*sharder*/) {
  const auto is_quantize = llvm::IsaPred<QuantizeOp>;
  const bool feeds_matrix = mlir::isa<BlocksType>(getType()) || llvm::any_of((*this)->getUsers(), is_quantize);
  return feeds_matrix ? std::nullopt : std::optional(1);
}

void NormOp::shardResult(const Sharder& /*sharder*/, int share) { set_share(*this, Split::kOutputs, share); }

std::optional<int> GluOp::shardGranule(const Sharder& sharder) {
  return width_of(getGate()) == 1 ? sharder.granule_of(getUp()) : sharder.operand_granule(*this);
}

void GluOp::shardResult(const Sharder& sharder, int share) {
  set_share(*this, Split::kOutputs, share);
  sharder.shard(getUp(), share);
  if (width_of(getGate()) > 1) sharder.shard(getGate(), share);
}

std::optional<int> ConvolveOp::shardGranule(const Sharder& sharder) { return sharder.operand_granule(*this); }

void ConvolveOp::shardResult(const Sharder& sharder, int share) { sharder.shard_with_operands(*this, share); }

std::optional<int> HeadNormOp::shardGranule(const Sharder& sharder) {
  return sharder.operand_granule(*this, gain_width(*this, sharder.symbols));
}

void HeadNormOp::shardResult(const Sharder& sharder, int share) { sharder.shard_with_operands(*this, share); }

std::optional<int> RopeOp::shardGranule(const Sharder& sharder) {
  return sharder.operand_granule(*this, static_cast<int>(getHeadDim()));
}

void RopeOp::shardResult(const Sharder& sharder, int share) { sharder.shard_with_operands(*this, share); }

std::optional<int> AttentionOp::shardGranule(const Sharder& sharder) {
  return sharder.operand_granule(*this, static_cast<int>(getHeadDim()));
}

void AttentionOp::shardResult(const Sharder& sharder, int share) {
  set_share(*this, Split::kOutputs, share);
  sharder.shard(getQuery(), share);
  shard_keys(*this, share, {getKey(), getValue()}, sharder);
}

std::optional<int> LatentAttentionOp::shardGranule(const Sharder& sharder) {
  if (!sharder.granule_of(getQuery()) || !sharder.granule_of(getRotatedQuery())) return std::nullopt;
  return width_of(getLatent());
}

void LatentAttentionOp::shardResult(const Sharder& sharder, int share) {
  set_share(*this, Split::kOutputs, share);
  sharder.shard(getQuery(), share);
  sharder.shard(getRotatedQuery(), share / width_of(getLatent()) * width_of(getRotatedKey()));
}

}  // namespace hardwire::fabric
