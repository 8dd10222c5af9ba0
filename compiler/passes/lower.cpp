// llm-to-fabric: turns each step of the network into the instruction of the same name, with the operand kinds that the
// op table gives it.
#include <fmt/core.h>
#include <mlir/IR/IRMapping.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

#include "compiler/passes/passes.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_LOWER
#include "compiler/passes/passes.h.inc"

namespace {

// An instruction that can quantise its result on the way out does so, if nothing reads the wide form.
struct FuseQuantize : mlir::OpRewritePattern<fabric::QuantizeOp> {
  using OpRewritePattern::OpRewritePattern;

  mlir::LogicalResult matchAndRewrite(fabric::QuantizeOp quantize, mlir::PatternRewriter& rewriter) const override {
    mlir::Value input = quantize.getInput();
    auto writer = input.getDefiningOp<fabric::InstructionOp>();
    if (!writer || !op_info(writer.opcode()).fuses_quantize || !input.hasOneUse()) return mlir::failure();
    rewriter.modifyOpInPlace(writer, [&] { input.setType(quantize.getType()); });
    rewriter.replaceOp(quantize, input);
    return mlir::success();
  }
};

class Lowering {
 public:
  Lowering(mlir::ModuleOp module, mlir::OpBuilder& builder, const Architecture& arch)
      : symbols_(module), builder_(builder), arch_(arch) {}

  void lower(mlir::Operation* step) {
    if (step->getAttr("scale")) throw OpError(step, "llm-fold must run first, since the chip's attention has no scale");
    const Opcode opcode = llm::opcode_of(step);
    const OpInfo& info = op_info(opcode);
    llvm::SmallVector<mlir::Value> inputs;
    for (mlir::OpOperand& operand : step->getOpOperands())
      inputs.push_back(input_for(operand, info.inputs[operand.getOperandNumber()]));

    mlir::OperationState state = start(step, opcode, inputs, step->getNumResults() > 0 ? step->getResult(0) : nullptr);
    // An instruction has its step's attributes, but for these, which it holds in another form.
    for (const mlir::StringAttr name : step->getName().getAttributeNames()) {
      constexpr llvm::StringRef kChanged[] = {"layer", "matrix", "gain", "table", "sinks", "per_head", "active"};
      const mlir::Attribute value = llvm::is_contained(kChanged, name.getValue()) ? nullptr : step->getAttr(name);
      if (value) state.addAttribute(name, value);
    }
    if (auto route = mlir::dyn_cast<llm::RouteOp>(step)) {
      state.attributes.set("experts", builder_.getAttr<fabric::ExpertsAttr>(llm::width_of(route.getLogits()),
                                                                            static_cast<int>(route.getActive())));
    }
    mlir::Operation* instruction = builder_.create(state);
    if (auto attention = mlir::dyn_cast<fabric::AttentionOp>(instruction);
        attention && arch_.kv.rotate_keys && !arch_.is_gpu())
      protect_keys(attention);
    if (auto stateful = mlir::dyn_cast<fabric::StatefulOp>(instruction)) {
      const Memory memory = arch_.state_memory(stateful.wholeState().is_per_position());
      if (memory != Memory::kSram) set_memory(instruction, memory);
    }
    lowered_.map(step->getResults(), instruction->getResults());
  }

  llvm::ArrayRef<mlir::Operation*> quantizes() const { return quantizes_; }

 private:
  // Softmax ignores a vector that is added to every key, unless a sink or a cap sees the scores themselves. The offsets
  // are a gain of zeros here, which the quantiser fills in.
  void protect_keys(fabric::AttentionOp attention) {
    attention.setRotates(true);
    if (attention.getConstant() || attention.getLimit()) return;
    mlir::OperationState gain(attention.getLoc(), llm::GainOp::getOperationName());
    gain.addAttribute("sym_name", builder_.getStringAttr(attention.getLabel() + ".key_offsets"));
    gain.addAttribute("width", builder_.getI32IntegerAttr(fabric::width_of(attention.getKey())));
    gain.addAttribute("scale", builder_.getF64FloatAttr(0));
    const auto chip = mlir::Block::iterator(attention->getParentOfType<fabric::ChipOp>());
    attention.setConstant(symbols_.insert(mlir::Operation::create(gain), chip).getValue());
    attention.setCenters(true);
  }

  // An instruction is labelled by its matrix or gain, or else by its layer and kind. It serves the same experts as its
  // first input, up to their combining.
  mlir::OperationState start(mlir::Operation* step, Opcode opcode, mlir::ValueRange inputs, mlir::Value like) {
    const OpInfo& info = op_info(opcode);
    mlir::OperationState state(step->getLoc(), fabric::op_name(opcode), inputs, {});
    if (like) state.addTypes(fabric::type_for(builder_.getContext(), info.result, llm::width_of(like)));
    std::string label = info.name;
    if (const auto layer = step->getAttrOfType<mlir::IntegerAttr>("layer")) {
      state.addAttribute("layer", layer);
      label = fmt::format("layers.{}.{}", layer.getInt(), label);
    }
    if (!inputs.empty() && !inputs[0].getDefiningOp<fabric::CombineOp>()) {
      if (const auto experts = fabric::writer_of(inputs[0]).getExpertsAttr()) state.addAttribute("experts", experts);
    }
    if (const auto constant = info.constant != ConstantKind::kNone ? llm::constant_symbol(step) : nullptr) {
      state.addAttribute("constant", constant);
      if (info.constant != ConstantKind::kRopeTable && !info.may_lack_constant) label = constant.getValue();
    }
    state.addAttribute("label", builder_.getStringAttr(label));
    return state;
  }

  // A wide vector is quantised once, however many instructions want its blocks.
  mlir::Value input_for(mlir::OpOperand& operand, OperandKind kind) {
    const mlir::Value input = lowered_.lookup(operand.get());
    const bool is_blocks = mlir::isa<fabric::BlocksType>(input.getType());
    if (is_blocks == (kind == OperandKind::kBlocks)) return input;
    if (is_blocks) {
      throw OpError(
          operand.getOwner(),
          fmt::format("operand {} comes from {}, whose result is quantised to 8-bit blocks; {} needs a wide vector",
                      operand.getOperandNumber(), operand.get().getDefiningOp()->getName().getStringRef().str(),
                      operand.getOwner()->getName().getStringRef().str()));
    }
    mlir::Value& blocks = quantized_[input];
    if (!blocks) {
      quantizes_.push_back(builder_.create(start(operand.getOwner(), Opcode::kQuantize, input, operand.get())));
      blocks = quantizes_.back()->getResult(0);
    }
    return blocks;
  }

  mlir::SymbolTable symbols_;
  mlir::OpBuilder& builder_;
  const Architecture& arch_;
  mlir::IRMapping lowered_;
  llvm::DenseMap<mlir::Value, mlir::Value> quantized_;
  std::vector<mlir::Operation*> quantizes_;
};

// A constant lies in ROM unless it says otherwise.
void place_constants(mlir::ModuleOp module, Memory memory) {
  if (memory == Memory::kRom) return;
  for (mlir::Operation& op : module.getOps()) {
    if (mlir::isa<llm::MatrixOp, llm::GainOp>(op) && !op.getAttr("memory")) set_memory(&op, memory);
  }
}

void fuse(llvm::ArrayRef<mlir::Operation*> quantizes, fabric::StageOp stage) {
  mlir::RewritePatternSet patterns(stage.getContext());
  patterns.add<FuseQuantize>(stage.getContext());
  mlir::GreedyRewriteConfig config;
  config.scope = &stage.getInstructions();
  config.strictMode = mlir::GreedyRewriteStrictness::ExistingOps;
  if (mlir::failed(mlir::applyOpPatternsAndFold(quantizes, std::move(patterns), config)))
    throw std::logic_error("fusing fabric.quantize did not converge");
}

struct Lower : Throwing<impl::LowerBase<Lower>> {
  void run(mlir::ModuleOp module, Architecture& arch) override {
    auto network = only_op<llm::NetworkOp>(module);
    place_constants(module, arch.constant_memory());
    mlir::OpBuilder builder(network);
    builder.createBlock(&builder.create<fabric::ChipOp>(network.getLoc(), nullptr).getContents());
    auto stage = builder.create<fabric::StageOp>(network.getLoc(), mlir::Type(), nullptr, nullptr);
    builder.createBlock(&stage.getInstructions());
    Lowering lowering(module, builder, arch);
    for (mlir::Operation& step : network.getOps()) lowering.lower(&step);
    builder.create<fabric::SendOp>(network.getLoc(), nullptr, nullptr, nullptr);
    network.erase();
    fuse(lowering.quantizes(), stage);
  }
};

}  // namespace
}  // namespace hardwire::passes
