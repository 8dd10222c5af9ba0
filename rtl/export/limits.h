// The designs that the RTL can build. An image can hold more than these, so every path to the RTL checks first.
//
// Each check throws an InputError that names the setting or instruction, the value found and the limit.
#pragma once

#include <cstdint>
#include <string>

#include "models/image/design.h"

namespace hardwire {

// What rules out all of the RTL: over two dies, deeper pipelines, an op that no unit implements, or data in another
// memory.
void check_has_rtl(const Design& design);

// What rules out one part of a stage. The other units can still run in lockstep.
void check_sequencer(const Design& design, int stage);
void check_tile_unit(const Design& design, int stage);
void check_vector_unit(const Design& design, int stage);
void check_attention_unit(const Design& design, int stage);

// "the KV lies beside the die, but the RTL supports only SRAM on the die".
[[noreturn]] void refuse_rtl(const std::string& found, const std::string& supported, const std::string& hint = "");

// Refuses a value above `most`: "fabric.wave_tokens is 128, but the RTL supports at most 64".
void check_rtl_limit(const std::string& what, int64_t value, int64_t most, const std::string& hint);

}  // namespace hardwire
