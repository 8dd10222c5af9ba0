// The small Llama on the tiny card: real values through the whole host path.
#pragma once

#include "tests/sim/execute/small_chip.h"
#include "tests/support/tiny_design.h"

namespace hardwire::testing {

inline Design timed_llama(int vocabulary = 100, int kv_tokens = 128) {
  Design design = tiny_design(kv_tokens);
  const Design llama = small_design({.layers = 1, .ffn = 64, .vocabulary = vocabulary});
  design.arch.sampler = llama.arch.sampler;
  design.program = llama.program;
  for (Instruction& instruction : design.program.instructions) {
    instruction.timing = {.work = 50, .busy = 50};
    instruction.only_to_sample = instruction.opcode == Opcode::kHead || instruction.opcode == Opcode::kSample;
  }
  design.stages[0].end_instruction = static_cast<int>(design.program.instructions.size());
  return design;
}

}  // namespace hardwire::testing
