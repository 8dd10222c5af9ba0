// How waves are formed and issued. The SystemC card and the estimate share these rules with rtl/chip/dispatcher.sv.
#pragma once

#include <cstdint>

#include "models/isa/program.h"
#include "models/settings/architecture.h"

namespace hardwire {

// From the first stage being free to its first command: a cycle for each token of the wave, one for the last token to
// leave the prompt store, and one for the sequencer to start.
constexpr int64_t dispatch_cycles(int64_t tokens) { return tokens + 2; }

// The most decode tokens in one wave. Without a limit the running requests would bunch into one wave, and leave all
// groups of dies but one idle. On one die, and so in the RTL, every running request fits.
constexpr int64_t max_decode_tokens_per_wave(int64_t running, int64_t groups) {
  return (running + groups - 1) / groups;
}

// Whether every token of a wave must finish its earlier instructions before any token starts this instruction. A GPU
// launches one kernel for the whole batch, whereas the tokens of a hardwired chip follow one another down a pipeline.
inline bool needs_wave_barrier(const Architecture& arch, const Instruction& instruction) {
  return instruction.waits && arch.is_gpu();
}

}  // namespace hardwire
