// The small Llama on the tiny card: real values through the whole host path.
#pragma once

#include "models/image/host_transfers.h"
#include "models/numerics/low_rank.h"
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

// The same with a LoRA unit for two adapters, which serves every matrix but the head.
inline Design with_lora(Design design) {
  design.arch.lora = {.rank = 2, .adapters = 2};
  for (Instruction& instruction : design.program.instructions) {
    if (instruction.opcode == Opcode::kLinear) instruction.layer = 0;
  }
  return design;
}

inline std::vector<uint32_t> seeded_adapter(const Design& design, uint64_t seed) {
  Random random(seed);
  const auto matrix = [&](int rows, int columns) {
    std::vector<float> values(static_cast<size_t>(rows) * columns);
    for (float& value : values) value = static_cast<float>(0.2 * random.normal());
    return Int8Matrix::encode(rows, columns, values);
  };
  std::vector<uint32_t> words;
  for (const int index : adapted_matrices(design)) {
    const Matrix& shape = design.program.matrices[index];
    LowRankUpdate{matrix(design.arch.lora.rank, shape.columns), matrix(shape.rows, design.arch.lora.rank)}.append_to(
        words);
  }
  return words;
}

}  // namespace hardwire::testing
