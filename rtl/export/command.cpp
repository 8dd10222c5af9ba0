#include "rtl/export/command.h"

#include <algorithm>
#include <cmath>

namespace hardwire {
namespace {

int constant_of(const Design& design, int stage, const Instruction& instruction) {
  const auto place = [](const std::vector<int>& values, int value) {
    return static_cast<int>(std::ranges::find(values, value) - values.begin());
  };
  const OpInfo& op = op_info(instruction.opcode);
  if (op.has_state) return place(stage_states(design, stage), instruction.state);
  if (instruction.opcode == Opcode::kCombine) return std::ssize(instruction.inputs) == kRtlOperands ? 1 : 0;
  if (instruction.constant < 0 || instruction.opcode == Opcode::kEmbed) return 0;
  if (instruction.opcode == Opcode::kRoute) {
    return place(constants_of_ops(design, stage, {Opcode::kRoute}), instruction.constant);
  }
  if (op.constant == ConstantKind::kGain) return place(norm_gains(design, stage), instruction.constant);
  if (op.constant != ConstantKind::kMatrix) return place(design.constants_of(stage, op.constant), instruction.constant);
  // The tile unit counts every copy as a matrix.
  int copies = 0;
  for (const int matrix : design.constants_of(stage, op.constant)) {
    if (matrix == instruction.constant) break;
    copies += design.program.matrices[matrix].copies;
  }
  return copies;
}

}  // namespace

RtlOperation rtl_operation(const Design& design, int instruction) {
  const Program& program = design.program;
  const Instruction& source = program.instructions[instruction];
  RtlOperation operation{.opcode = source.opcode,
                         .constant = constant_of(design, stage_of(design, instruction), source),
                         .window = source.window < 1 << kRtlCountBits ? source.window : 0};
  if (op_info(source.opcode).constant == ConstantKind::kMatrix) {
    operation.bits = weight_bits(program.matrices[source.constant].planes);
  } else if (source.output >= 0 && program.buffers[source.output].kind == Buffer::Kind::kBlocks) {
    operation.bits = kActivationBits;
  }
  if (!source.inputs.empty()) operation.inputs = program.buffers[source.inputs[0]].width;
  if (source.output >= 0) operation.outputs = program.buffers[source.output].width;
  if (source.opcode == Opcode::kLinear && source.experts > 0) {
    operation.inputs = program.matrices[source.constant].columns;
    operation.outputs = program.matrices[source.constant].rows;
    operation.window = source.active_experts;
  }
  if (source.opcode == Opcode::kRoute) operation.inputs = source.experts;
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

std::vector<int> constants_of_ops(const Design& design, int stage, std::initializer_list<Opcode> opcodes) {
  std::vector<int> used;
  for (const Instruction& step : design.instructions_of(stage)) {
    if (step.constant < 0 || std::ranges::count(opcodes, step.opcode) == 0) continue;
    if (std::ranges::find(used, step.constant) == used.end()) used.push_back(step.constant);
  }
  return used;
}

std::vector<int> norm_gains(const Design& design, int stage) {
  return constants_of_ops(design, stage, {Opcode::kNorm, Opcode::kHeadNorm});
}

int64_t fixed_limit(const Design& design, int stage, Opcode opcode, int fraction_bits) {
  const Instruction* first = first_with(design, stage, opcode);
  return first == nullptr ? 0 : std::llround(std::ldexp(first->limit, fraction_bits));
}

StoredOperand stored_operand(const Design& design, int instruction, int operand) {
  const std::vector<Instruction>& steps = design.program.instructions;
  StoredOperand stored{steps[instruction].inputs[operand]};
  const int first = design.stages[stage_of(design, instruction)].first_instruction;
  for (int earlier = instruction - 1; earlier >= first; --earlier) {
    if (steps[earlier].output != stored.buffer) continue;
    if (steps[earlier].opcode != Opcode::kRoute) break;
    stored = {steps[earlier].inputs[0], earlier};
  }
  return stored;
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
