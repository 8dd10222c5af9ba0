// The cycles that each kind of instruction takes, from the widths and depths of its unit and the distances on the die.
#pragma once

#include "models/isa/program.h"
#include "models/isa/slicing.h"
#include "models/settings/architecture.h"

namespace hardwire {

// Registers on a wire of this length.
int wire_cycles(const Architecture& arch, double length_mm);

// Cycles for a vector to pass through the vector unit or a bus.
int beats(const Architecture& arch, int width);

// `reach_mm` is the distance from the stage's vector unit to the farthest part that the instruction uses.
Timing linear_timing(const Architecture& arch, const TileGrid& grid, const Slicing& slicing, double reach_mm);
Timing head_timing(const Architecture& arch, const TileGrid& grid, const Slicing& slicing, double reach_mm);
Timing embed_timing(const Architecture& arch, int width, double reach_mm);
// With `to_blocks`, the result leaves through the quantiser.
Timing vector_timing(const Architecture& arch, Opcode opcode, int width, int head_dim, bool to_blocks);
Timing sample_timing(const Architecture& arch, bool is_capped = false);

struct AttentionShape {
  int query_width = 0, kv_width = 0, head_dim = 0;
  int banks = 0;
  bool latent = false;  // The values are a part of the keys, and are stored once.
  Memory memory = Memory::kSram;
  int window = 0;  // As Instruction::window.
  // A state that does not grow has no kv_width. Each request slot holds so many rows, as wide as the query, and the
  // rows lie across the banks as positions do.
  int state_rows = 0, state_bits = 0;
  bool is_capped = false, has_sinks = false, rotates = false;

  int multipliers(const Architecture& arch) const { return std::min(query_width, arch.kv.multipliers); }
  int vectors_cached() const { return latent ? 1 : 2; }
  // What one position adds to the cache.
  int64_t position_bits(const Architecture& arch) const {
    return vectors_cached() * (int64_t{kv_width} * arch.kv.bits + kv_width / head_dim * kExponentBits);
  }
  int64_t slot_bits() const { return int64_t{state_rows} * query_width * state_bits; }
  auto operator<=>(const AttentionShape&) const = default;
};
Timing attention_timing(const Architecture& arch, const AttentionShape& shape, double reach_mm);
// For a state that does not grow. `other_inputs` counts the values that come with the query.
Timing recurrence_timing(const Architecture& arch, Opcode opcode, const AttentionShape& shape, int other_inputs,
                         double reach_mm);

// How often each value of such a state is multiplied for a token, and how often it is read or written.
struct StateWork {
  int multiplies, accesses;
};
StateWork state_work(Opcode opcode);

}  // namespace hardwire
