// Fills the command word of rtl/spec/isa.toml from a design's instructions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "models/image/design.h"
#include "models/support/integers.h"
#include "rtl/spec/command_word.h"

namespace hardwire {

// RtlInstruction::after in the word that ends a program. No token ever finishes so many instructions.
inline constexpr int kRtlEndOfProgram = (1 << kRtlStepBits) - 1;

// The width of an index into `count` things, as index_bits in rtl/common/hardwire_pkg.sv gives it.
constexpr int index_bits(int64_t count) { return std::max(ceil_log2(count), 1); }

// `instruction` is an index into the program.
RtlOperation rtl_operation(const Design& design, int instruction);
int stage_of(const Design& design, int instruction);

// The first of a stage's instructions with an opcode, or null.
const Instruction* first_with(const Design& design, int stage, Opcode opcode);

// A stage's indices into Program::states, in order of use.
std::vector<int> stage_states(const Design& design, int stage);

// How many logits reach the sampler.
int candidate_count(const Design& design);

}  // namespace hardwire
