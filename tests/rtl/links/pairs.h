// Small chips of two dies, on a short link with frequent errors and too few credits.
#pragma once

#include <vector>

#include "tests/rtl/chip/chips.h"

namespace hardwire::testing {

// Each is one Verilator build.
inline std::vector<Geometry> pairs() {
  const std::vector<std::string> both = {"die.count=2",     "link.bit_error_rate=1e-4", "link.credits=2",
                                         "link.retry_ns=9", "fabric.wave_tokens=3",     "kv.banks=1",
                                         "kv.tokens=128",   "sampler.candidates=8"};
  return {with({"ByLayer",
                "llama",
                R"({"num_hidden_layers": 2, "hidden_size": 105, "num_attention_heads": 2, "num_key_value_heads": 1,
                    "head_dim": 8, "intermediate_size": 32, "vocab_size": 50})",
                {"die.group=1", "fabric.lanes=256", "link.latency_ns=12"}},
               both),
          with({"ByTensor",
                "llama",
                R"({"num_hidden_layers": 1, "hidden_size": 128, "num_attention_heads": 8, "num_key_value_heads": 2,
                    "head_dim": 8, "intermediate_size": 88, "vocab_size": 51, "attention_bias": true})",
                {"die.group=2", "fabric.lanes=256", "link.latency_ns=30"}},
               both)};
}

// Seeded weights never fill the compiler's words, so this narrows them until some sums escape. `o` and `down` differ.
inline Design& with_escapes(Design& design) {
  for (int bits = 16; Instruction & step : design.program.instructions) {
    if (step.opcode == Opcode::kAllReduce)
      step.link_bytes = design.program.buffers[step.output].width * ++bits / 8 + 2 * design.arch.die.group;
  }
  return design;
}

}  // namespace hardwire::testing
