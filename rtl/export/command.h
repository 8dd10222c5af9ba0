// Fills the command word of rtl/spec/isa.toml from a design's instructions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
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

// The constants that a stage's instructions with these opcodes use, each once and in order of use.
std::vector<int> constants_of_ops(const Design& design, int stage, std::initializer_list<Opcode> opcodes);
std::vector<int> norm_gains(const Design& design, int stage);

// The limit of a stage's first instruction with an opcode, in fixed point. It is 0 if there is none.
int64_t fixed_limit(const Design& design, int stage, Opcode opcode, int fraction_bits);

// Where the RTL finds an operand. It leaves the input of a route in place, so that buffer stands for the route's
// result.
struct StoredOperand {
  int buffer = 0;
  int route = -1;  // That route's index in the program, if there is one.
};
StoredOperand stored_operand(const Design& design, int instruction, int operand);

// A stage's indices into Program::states, in order of use.
std::vector<int> stage_states(const Design& design, int stage);

// How many logits reach the sampler.
int candidate_count(const Design& design);

}  // namespace hardwire
