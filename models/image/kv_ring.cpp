#include "models/image/kv_ring.h"

#include <algorithm>

#include "models/support/integers.h"

namespace hardwire {
namespace {

int64_t paged_positions(const KvCache& kv) { return int64_t{kv.pages} * kv.page_tokens; }

}  // namespace

// A whole wave may write its keys before its first token has read that token's window.
int ring_positions(const Architecture& arch, const KvCache& kv, int window) {
  if (window == 0 || !arch.kv.window_rings || arch.has_kv_memory()) return 0;
  const int64_t length = round_up(int64_t{window} + arch.fabric.wave_tokens - 1, kv.banks);
  return length * arch.host.slots < paged_positions(kv) ? static_cast<int>(length) : 0;
}

int64_t positions_held(const Architecture& arch, const KvCache& kv, int window) {
  const int64_t ring = ring_positions(arch, kv, window);
  return ring > 0 ? ring * arch.host.slots : paged_positions(kv);
}

bool has_slot_states(const Design& design) {
  return std::ranges::any_of(design.program.instructions, [&](const Instruction& instruction) {
    return instruction.state >= 0 && (!design.program.states[instruction.state].is_per_position() ||
                                      ring_positions(design.arch, design.kv, instruction.window) > 0);
  });
}

}  // namespace hardwire
