#include "rtl/export/command.h"

#include <algorithm>

namespace hardwire {
namespace {

int constant_of(const Design& design, int stage, const Instruction& instruction) {
  const auto place = [](const std::vector<int>& values, int value) {
    return static_cast<int>(std::ranges::find(values, value) - values.begin());
  };
  const OpInfo& op = op_info(instruction.opcode);
  if (op.has_state) return place(stage_states(design, stage), instruction.state);
  if (op.constant == ConstantKind::kNone || instruction.opcode == Opcode::kEmbed) return 0;
  return place(design.constants_of(stage, op.constant), instruction.constant);
}

}  // namespace

RtlOperation rtl_operation(const Design& design, int instruction) {
  const Program& program = design.program;
  const Instruction& source = program.instructions[instruction];
  RtlOperation operation{.opcode = source.opcode,
                         .constant = constant_of(design, stage_of(design, instruction), source),
                         .window = source.window < 1 << kRtlCountBits ? source.window : 0};
  if (op_info(source.opcode).constant == ConstantKind::kMatrix) {
    operation.bits = program.matrices[source.constant].bits();
  }
  if (!source.inputs.empty()) operation.inputs = program.buffers[source.inputs[0]].width;
  if (source.output >= 0) operation.outputs = program.buffers[source.output].width;
  if (source.opcode == Opcode::kHead) operation.outputs = program.vocabulary;
  if (source.opcode == Opcode::kSample) operation.inputs = candidate_count(design);
  return operation;
}

int stage_of(const Design& design, int instruction) {
  return static_cast<int>(
      std::ranges::count_if(design.stages, [&](const Stage& stage) { return stage.end_instruction <= instruction; }));
}

const Instruction* first_with(const Design& design, int stage, Opcode opcode) {
  const auto instructions = design.instructions_of(stage);
  const auto found = std::ranges::find(instructions, opcode, &Instruction::opcode);
  return found == instructions.end() ? nullptr : &*found;
}

std::vector<int> stage_states(const Design& design, int stage) {
  std::vector<int> states;
  for (const Instruction& instruction : design.instructions_of(stage)) {
    if (instruction.state >= 0) states.push_back(instruction.state);
  }
  return states;
}

int candidate_count(const Design& design) {
  return std::min(design.arch.sampler.candidates, design.program.vocabulary);
}

}  // namespace hardwire
