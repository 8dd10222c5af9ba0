// The time that the dispatcher takes, as rtl/chip/dispatcher.sv has it.
#pragma once

#include <cstdint>

namespace hardwire {

// From the first stage being free to its first command: a cycle for each token of the wave, one for the last to leave
// the prompt store, and one for the sequencer to start.
constexpr int64_t dispatch_cycles(int64_t tokens) { return tokens + 2; }

}  // namespace hardwire
