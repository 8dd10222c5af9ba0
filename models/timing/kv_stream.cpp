#include "models/timing/kv_stream.h"

namespace hardwire {

KvStream::KvStream(const Design& design) {
  const Architecture& arch = design.arch;
  if (!arch.has_kv_memory()) return;
  states_ = &design.program.states;
  hot_tokens_ = std::min(arch.kv.hot_tokens, arch.kv.tokens);
  group_ = arch.die.group;
  bytes_per_cycle_ = kv_memory_gbytes_per_s(arch) * 1e3 / arch.clock_mhz / arch.fabric.stages;
  latency_cycles_ = arch.off_die_memory().latency_ns * arch.clock_mhz / 1e3;
}

double kv_memory_gbytes_per_s(const Architecture& arch) {
  return arch.off_die_memory().gbytes_per_s * (arch.kv.memory == KvMemory::kHbm ? arch.hbm.sustained_share : 1);
}

}  // namespace hardwire
