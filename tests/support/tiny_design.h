// A design made by hand, for tests of the host path.
#pragma once

#include "models/image/design.h"

namespace hardwire::testing {

// One decoded token takes 1,000 cycles at 1 GHz. The KV cache is 16 pages of 8 tokens, and there are 4 slots.
inline Design tiny_design() {
  constexpr int kWidth = 32, kVocabulary = 64;
  Design design;
  design.identity = 0x0123'4567'ffff'ffff;
  Architecture& arch = design.arch;
  arch.clock_mhz = 1000;
  arch.fabric.wave_tokens = 4;
  arch.kv = {.tokens = 128, .bits = 8, .banks = 4};
  arch.die.count = arch.die.group = 1;
  arch.sampler.candidates = 8;
  arch.pcie = {.generation = 5,
               .lanes = 16,
               .max_payload_bytes = 256,
               .header_credits = 128,
               .data_credits = 2048,
               .latency_ns = 225};
  arch.host = {.slots = 4, .memory_latency_ns = 85, .interrupt_latency_ns = 2000};
  design.kv = {.banks = 4, .page_tokens = 8, .pages = 16};

  using enum Buffer::Kind;
  Program& program = design.program;
  program.vocabulary = kVocabulary;
  program.states = {{.width = kWidth}};
  program.buffers = {{kWide, kWidth}, {kWide, kWidth}, {kBlocks, kWidth}, {kCandidates, kVocabulary}};
  program.matrices = {{"embed", kVocabulary, kWidth, {3}}, {"head", kVocabulary, kWidth, {3}}};
  const auto streams = [](int cycles) { return Timing{.work = cycles, .busy = cycles}; };
  program.instructions = {
      {Opcode::kEmbed, Unit::kTiles, "embed", -1, {}, 0, 0, -1, 0, true, false, streams(100)},
      {Opcode::kAttention, Unit::kAttention, "attention", 0, {0, 0, 0}, 1, -1, 0, 0, true, false, streams(100)},
      {Opcode::kQuantize, Unit::kVector, "quantize", -1, {1}, 2, -1, -1, 0, true, false, streams(100)},
      {Opcode::kHead, Unit::kTiles, "head", -1, {2}, 3, 1, -1, 0, true, true, streams(500)},
      {Opcode::kSample, Unit::kSampler, "sample", -1, {3}, -1, -1, -1, 0, true, true, streams(190)},
  };
  program.instructions[1].head_dim = kWidth;
  design.stages = {{.first_instruction = 0, .end_instruction = 5, .send_wire_cycles = 7}};
  return design;
}

// With room for `tokens` in its KV cache, a multiple of 8.
inline Design tiny_design(int tokens) {
  Design design = tiny_design();
  design.arch.kv.tokens = tokens;
  design.kv.pages = tokens / design.kv.page_tokens;
  return design;
}

}  // namespace hardwire::testing
