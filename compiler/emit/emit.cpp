#include "compiler/emit/emit.h"

#include "compiler/dialect/convert.h"
#include "models/image/design_check.h"

namespace hardwire {
namespace {

// Constants are numbered in the order of use, which is their order in ROM.
int add_constant(Program& program, mlir::Operation* constant) {
  if (auto gain = mlir::dyn_cast<llm::GainOp>(constant)) {
    program.gains.push_back(
        {gain.getSymName().str(),
         static_cast<int>(gain.getWidth()),
         gain.getEpsilon().convertToDouble(),
         {.tensor = gain.getTensor().value_or("").str(), .scale = gain.getScale().convertToDouble()}});
    return static_cast<int>(program.gains.size()) - 1;
  }
  auto matrix = mlir::cast<llm::MatrixOp>(constant);
  const MatrixFormat format = format_of(matrix);
  const Derivation from{matrix.getTensor().str(),
                        matrix.getScale().convertToDouble(),
                        matrix.getBias().value_or("").str(),
                        matrix.getInputGain().value_or("").str(),
                        matrix.getRotateInputs(),
                        matrix.getRotateOutputs()};
  program.matrices.push_back(
      {matrix.getSymName().str(), format.rows, format.columns, format.planes, from, format.copies, format.active});
  return static_cast<int>(program.matrices.size()) - 1;
}

void add_instruction(Program& program, fabric::InstructionOp op, const mlir::SymbolTable& symbols) {
  const bool follows_layers = !program.instructions.empty() &&
                              (program.instructions.back().layer >= 0 || program.instructions.back().only_to_sample);
  Instruction instruction{.opcode = op.opcode(),
                          .unit = unit_for(op.opcode()),
                          .name = op.getLabel().str(),
                          .layer = op.getLayer() ? static_cast<int>(*op.getLayer()) : -1,
                          .waits = !op.getOverlaps(),
                          .only_to_sample = !op.getLayer() && follows_layers,
                          .timing = timing_of(op.getTimingAttr()),
                          .split = split_of(op),
                          .link_bytes = static_cast<int>(op.getLinkBytes().value_or(0))};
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
  if (mlir::Operation* constant = constant_of(op, symbols)) instruction.constant = add_constant(program, constant);
  if (attends(op)) instruction.kv_layer = static_cast<int>(op->getAttrOfType<mlir::IntegerAttr>("kv_layer").getInt());
  if (auto attention = mlir::dyn_cast<fabric::AttentionOp>(*op)) {
    instruction.window = static_cast<int>(attention.getWindow().value_or(0));
  }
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
  program.head_dim = model.headDim();
  program.rope_frequencies = model.getRopeFrequencies().vec();
  program.vocabulary = static_cast<int>(model.getVocabulary());

  const mlir::SymbolTable symbols(module);
  for (auto stage : chip.getOps<fabric::StageOp>()) {
    const auto first = static_cast<int>(program.instructions.size());
    for (const auto op : stage.getOps<fabric::InstructionOp>()) add_instruction(program, op, symbols);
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
