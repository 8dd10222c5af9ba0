#include "models/timing/traffic.h"

#include <cmath>
#include <stdexcept>
#include <string>

#include "models/image/kv_ring.h"

namespace hardwire {

namespace {

int64_t latency_cycles(const Design& design, const Interconnect& network, int from, int to) {
  if (design.arch.is_gpu()) return 0;
  const double ns = network.grid().hops(from, to) * network.link().latency_ns;
  return static_cast<int64_t>(std::ceil(ns * design.arch.clock_mhz / 1e3));
}

}  // namespace

int sent_token_bytes(const Design& design, const Stage& stage) {
  const bool has_header = stage.send_link_bytes > 0 && &stage != &design.stages.back() && !design.arch.is_gpu();
  return stage.send_link_bytes + (has_header ? kTokenHeaderBytes : 0);
}

int64_t notice_cycles(const Design& design, const Interconnect& network, const Stage& stage) {
  return &stage == &design.stages.back() ? 0 : latency_cycles(design, network, (&stage + 1)->die, stage.die);
}

int64_t confirm_cycles(const Design& design, const Interconnect& network, const Stage& stage) {
  if (design.arch.link.bit_error_rate == 0) return 0;
  return latency_cycles(design, network, stage.die, stage.die + design.arch.die.group - 1);
}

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
