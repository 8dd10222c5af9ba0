#include "rtl/export/command.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "models/support/error.h"

namespace hardwire {
namespace {

constexpr int kOpcodeBits = 4, kConstantBits = 12, kWeightWidthBits = 4;

// The values of a member over a stage's instructions with these opcodes. No two share a constant or a cache.
std::vector<int> used(const Design& design, int stage, std::initializer_list<Opcode> opcodes,
                      int Instruction::* member) {
  std::vector<int> values;
  for (const Instruction& instruction : stage_instructions(design, stage)) {
    if (std::ranges::count(opcodes, instruction.opcode) > 0) values.push_back(instruction.*member);
  }
  return values;
}

int constant_of(const Design& design, int stage, const Instruction& instruction) {
  const auto place = [](const std::vector<int>& values, int value) {
    return static_cast<int>(std::ranges::find(values, value) - values.begin());
  };
  switch (instruction.opcode) {
    case Opcode::kLinear:
    case Opcode::kHead: return place(tile_matrices(design, stage), instruction.constant);
    case Opcode::kNorm:
    case Opcode::kHeadNorm: return place(stage_gains(design, stage), instruction.constant);
    case Opcode::kAttention: return place(stage_kv_layers(design, stage), instruction.kv_layer);
    default: return 0;
  }
}

}  // namespace

Bits RtlOperation::pack() const {
  return Bits()
      .add(window, kRtlCountBits)
      .add(outputs, kRtlCountBits)
      .add(inputs, kRtlCountBits)
      .add(bits, kWeightWidthBits)
      .add(constant, kConstantBits)
      .add(static_cast<int>(opcode), kOpcodeBits);
}

RtlOperation rtl_operation(const Design& design, int instruction) {
  const Program& program = design.program;
  const Instruction& source = program.instructions[instruction];
  RtlOperation operation{.opcode = source.opcode,
                         .constant = constant_of(design, stage_of(design, instruction), source),
                         .window = source.window < 1 << kRtlCountBits ? source.window : 0};
  if (operation.constant >= 1 << kConstantBits) {
    throw InputError("a stage of the RTL holds at most " + std::to_string(1 << kConstantBits) + " matrices or gains",
                     "a larger fabric.stages");
  }
  if (source.unit == Unit::kTiles || source.opcode == Opcode::kEmbed) {
    operation.bits = weight_bits(program.matrices[source.constant].planes);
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

std::span<const Instruction> stage_instructions(const Design& design, int stage) {
  const Stage& range = design.stages[stage];
  return std::span(design.program.instructions)
      .subspan(range.first_instruction, range.end_instruction - range.first_instruction);
}

const Instruction* first_with(const Design& design, int stage, Opcode opcode) {
  const auto instructions = stage_instructions(design, stage);
  const auto found = std::ranges::find(instructions, opcode, &Instruction::opcode);
  return found == instructions.end() ? nullptr : &*found;
}

std::vector<int> tile_matrices(const Design& design, int stage) {
  return used(design, stage, {Opcode::kLinear, Opcode::kHead}, &Instruction::constant);
}

std::vector<int> stage_gains(const Design& design, int stage) {
  return used(design, stage, {Opcode::kNorm, Opcode::kHeadNorm}, &Instruction::constant);
}

std::vector<int> stage_kv_layers(const Design& design, int stage) {
  return used(design, stage, {Opcode::kAttention}, &Instruction::kv_layer);
}

int candidate_count(const Design& design) {
  return std::min(design.arch.sampler.candidates, design.program.vocabulary);
}

}  // namespace hardwire
