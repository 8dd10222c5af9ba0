#include "models/isa/program.h"

#include <utility>

#include "models/isa/rules.h"

namespace hardwire {

MatrixFormat held_format(MatrixFormat whole, Opcode opcode, Split split, int share) {
  switch (split) {
    case Split::kNone: break;
    case Split::kOutputs: (opcode == Opcode::kEmbed ? whole.columns : whole.rows) = share; break;
    case Split::kInputs: whole.columns = share; break;
    case Split::kCopies: whole.copies = share; break;
  }
  return whole;
}

int Program::layers() const {
  int count = 0;
  for (const Instruction& instruction : instructions) count = std::max(count, instruction.layer + 1);
  return count;
}

int Program::largest_head_dim() const {
  int largest = 0;
  for (const Instruction& instruction : instructions) largest = std::max(largest, instruction.head_dim);
  return largest;
}

std::vector<int> Program::block_runs() const {
  std::vector<int> runs(instructions.size()), wanted(buffers.size());
  const auto is_blocks = [&](int buffer) { return buffer >= 0 && buffers[buffer].kind == Buffer::Kind::kBlocks; };
  for (size_t index = instructions.size(); index-- > 0;) {
    const Instruction& step = instructions[index];
    if (is_blocks(step.output)) {
      const int run = std::exchange(wanted[step.output], 0);
      runs[index] = run > 0 ? run : buffers[step.output].width;
    }
    if (step.inputs.empty() || !is_blocks(step.inputs[0])) continue;
    const int run = op_info(step.opcode).unit == Unit::kTiles ? matrices[step.constant].columns : runs[index];
    const int other = std::exchange(wanted[step.inputs[0]], run);
    require(other == 0 || other == run, step.name, "must take its blocks in the same runs as their other readers");
  }
  return runs;
}

}  // namespace hardwire
