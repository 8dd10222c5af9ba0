#include "models/timing/traffic.h"

#include <stdexcept>
#include <string>

#include "models/image/kv_ring.h"

namespace hardwire {

Collective collective_of(Opcode opcode) {
  if (opcode == Opcode::kAllReduce) return Collective::kAllReduce;
  if (opcode == Opcode::kAllGather) return Collective::kAllGather;
  if (opcode == Opcode::kAllToAll) return Collective::kAllToAll;
  throw std::logic_error(std::string(op_info(opcode).name) + " is not a collective");
}

std::vector<int64_t> kv_bytes_by_die(const Design& design, int positions) {
  std::vector<int64_t> bytes(design.pipeline_dies());
  for (const Stage& stage : design.stages) {
    for (int index = stage.first_instruction; index < stage.end_instruction; ++index) {
      const Instruction& instruction = design.program.instructions[index];
      if (instruction.unit != Unit::kAttention) continue;
      const bool is_ring = ring_positions(design.arch, design.kv, instruction.window) > 0;
      const bool grows = design.program.states[instruction.state].is_per_position();
      const int64_t sent = grows ? positions - (is_ring ? instruction.first_visible(positions) : 0) : 1;
      for (int die = stage.die; die < stage.die + design.arch.die.group; ++die)
        bytes[die] += sent * instruction.link_bytes;
    }
  }
  return bytes;
}

}  // namespace hardwire
