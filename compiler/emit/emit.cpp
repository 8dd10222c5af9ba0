#include "compiler/emit/emit.h"

#include "compiler/dialect/convert.h"
#include "compiler/dialect/settings.h"

namespace hardwire {
namespace {

// Constants are numbered in the order of their first use, which is their order in ROM.
using ConstantNumbers = llvm::DenseMap<mlir::Operation*, int>;

void add_instruction(Program& program, fabric::InstructionOp op, const mlir::SymbolTable& symbols,
                     ConstantNumbers& numbers) {
  const bool follows_layers = !program.instructions.empty() &&
                              (program.instructions.back().layer >= 0 || program.instructions.back().only_to_sample);
  Instruction instruction{.opcode = op.opcode(),
                          .unit = op_info(op.opcode()).unit,
                          .name = op.getLabel().str(),
                          .layer = op.getLayer() ? static_cast<int>(*op.getLayer()) : -1,
                          .waits = !op.getOverlaps(),
                          .only_to_sample = !op.getLayer() && follows_layers,
                          .timing = timing_of(op.getTimingAttr()),
                          .split = split_of(op),
                          .link_bytes = static_cast<int>(op.getLinkBytes().value_or(0)),
                          .head_dim = head_dim_of(op),
                          .limit = limit_of(op),
                          .router = router_of(op),
                          .chunked = static_cast<bool>(op->getAttr("chunked")),
                          .top_positions = llm::int_or(op->getAttrOfType<mlir::IntegerAttr>("top_positions"), 0),
                          .rotates = static_cast<bool>(op->getAttr("rotates")),
                          .centers = static_cast<bool>(op->getAttr("centers"))};
  if (const fabric::ShareAttr share = op.getShareAttr()) instruction.share = share.getSize();
  if (const fabric::ExpertsAttr experts = op.getExpertsAttr()) {
    instruction.experts = experts.getCount();
    instruction.active_experts = experts.getActive();
  }
  for (const mlir::Value input : op->getOperands()) {
    instruction.inputs.push_back(static_cast<int>(*fabric::writer_of(input).getBuffer()));
  }
  for (const mlir::Value result : op->getResults()) {
    instruction.output = static_cast<int>(*op.getBuffer());
    program.buffers.resize(std::max<size_t>(program.buffers.size(), instruction.output + 1));
    program.buffers[instruction.output] = fabric::buffer_for(result);
  }
  if (mlir::Operation* constant = constant_of(op, symbols)) {
    const auto [number, is_new] = numbers.try_emplace(constant);
    if (is_new) number->second = append_constant(program, constant);
    instruction.constant = number->second;
  }
  if (auto stateful = mlir::dyn_cast<fabric::StatefulOp>(*op)) {
    instruction.state = static_cast<int>(program.states.size());
    program.states.push_back(stateful.wholeState());
  }
  if (const auto window = op->getAttrOfType<mlir::IntegerAttr>("window"))
    instruction.window = static_cast<int>(window.getInt());
  program.instructions.push_back(std::move(instruction));
}

}  // namespace

Design emit_design(mlir::ModuleOp module) {
  auto model = only_op<llm::ModelOp>(module);
  auto chip = only_op<fabric::ChipOp>(module);
  Design design{.model = {model.getTitle().str(), static_cast<int64_t>(model.getParameters()),
                          static_cast<int64_t>(model.getMacsPerToken()), static_cast<int>(model.getMaxPositions()),
                          model.getStopIds().vec()},
                .arch = architecture_of(module),
                .kv = kv_of(chip),
                .layouts = placed_layouts(chip)};
  Program& program = design.program;
  program.vocabulary = static_cast<int>(model.getVocabulary());

  const mlir::SymbolTable symbols(module);
  ConstantNumbers numbers;
  for (auto stage : chip.getOps<fabric::StageOp>()) {
    const auto first = static_cast<int>(program.instructions.size());
    for (const auto op : stage.getOps<fabric::InstructionOp>()) add_instruction(program, op, symbols, numbers);
    const TileGrid grid = grid_of(stage, design.arch);
    auto send = mlir::cast<fabric::SendOp>(stage.getBody()->getTerminator());
    const Timing timing = timing_of(send.getTimingAttr());
    design.stages.push_back({first, static_cast<int>(program.instructions.size()), grid.rows, grid.columns, timing.work,
                             timing.wires, static_cast<int>(stage.getDie()),
                             static_cast<int>(send.getLinkBytes().value_or(0))});
  }
  return design;
}

}  // namespace hardwire
