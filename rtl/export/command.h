// An instruction as the RTL's units take it: operation_t in rtl/common/hardwire_pkg.sv.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "models/image/design.h"
#include "models/support/bits.h"
#include "models/support/integers.h"

namespace hardwire {

inline constexpr int kRtlAddressBits = 24, kRtlCountBits = 24, kRtlTagBits = 6, kRtlSlotBits = 8;
inline constexpr int kRtlOperands = 3;

// Enough to tell `count` things apart, and never none.
constexpr int index_bits(int64_t count) { return std::max(ceil_log2(count), 1); }

struct RtlOperation {
  Opcode opcode = Opcode::kEmbed;
  int constant = 0, bits = 0, inputs = 0, outputs = 0, window = 0;

  Bits pack() const;
};

// `instruction` is an index into the program.
RtlOperation rtl_operation(const Design& design, int instruction);
int stage_of(const Design& design, int instruction);

// The first of a stage's instructions with an opcode, or null.
const Instruction* first_with(const Design& design, int stage, Opcode opcode);

// A stage's indices into Program::states, in order.
std::vector<int> stage_states(const Design& design, int stage);

// How many logits reach the sampler.
int candidate_count(const Design& design);

}  // namespace hardwire
