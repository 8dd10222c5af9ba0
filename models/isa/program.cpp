#include "models/isa/program.h"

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

}  // namespace hardwire
