#include "models/timing/traffic.h"

namespace hardwire {

Collective collective_of(Opcode opcode) {
  if (opcode == Opcode::kAllReduce) return Collective::kAllReduce;
  return opcode == Opcode::kAllGather ? Collective::kAllGather : Collective::kAllToAll;
}

std::vector<int64_t> kv_bytes_by_die(const Design& design) {
  std::vector<int64_t> bytes(design.pipeline_dies());
  for (const Stage& stage : design.stages) {
    for (int index = stage.first_instruction; index < stage.end_instruction; ++index) {
      const Instruction& instruction = design.program.instructions[index];
      if (instruction.unit != Unit::kAttention) continue;
      for (int die = stage.die; die < stage.die + design.arch.die.group; ++die) bytes[die] += instruction.link_bytes;
    }
  }
  return bytes;
}

}  // namespace hardwire
