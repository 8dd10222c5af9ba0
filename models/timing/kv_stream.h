// The KV that attention streams from a memory beside the die. docs/kv-memory.md describes the hardware.
#pragma once

#include <algorithm>

#include "models/image/design.h"

namespace hardwire {

// What spares a token some of its stream.
struct KvReuse {
  int run = 1;  // Consecutive tokens of the request in the wave. They share one stream.
  int hot = 0;  // The request's newest positions, which lie in SRAM on the die.
};

// One token's share, or a sum over tokens.
struct Streamed {
  double positions = 0;  // Read or written.
  double starts = 0;     // Streams begun, each of which waits for the memory's latency.
};

// Every token writes its own position through to the memory. Sparse attention's tokens choose different positions, and
// so share nothing.
inline Streamed streamed_by(const Instruction& attention, int position, KvReuse reuse) {
  const int visible = position + 1 - attention.first_visible(position);
  if (visible <= reuse.hot) return {.positions = 1};
  const double cold = static_cast<double>(attention.positions_read(position)) * (visible - reuse.hot) / visible;
  const int sharers = attention.positions_read(position) < visible ? 1 : reuse.run;
  return {1 + cold / sharers, 1.0 / sharers};
}

class KvStream {
 public:
  KvStream() = default;  // Of a chip whose KV is all on the die.

  // A die's stages divide its bandwidth, as they do its lanes. The design must outlive the stream.
  explicit KvStream(const Design& design);

  bool serves(const Instruction& instruction) const {
    return states_ != nullptr && instruction.state >= 0 && (*states_)[instruction.state].memory == Memory::kOffDie;
  }

  // Each running request has an equal share of kv.hot_tokens.
  KvReuse reuse(int run, int64_t running) const {
    return {run, static_cast<int>(hot_tokens_ / std::max<int64_t>(running, 1))};
  }

  // Over all the dies of a group.
  double bytes(const Instruction& attention, const Streamed& streamed) const {
    return streamed.positions * attention.link_bytes * group_;
  }

  double cycles(const Instruction& attention, const Streamed& streamed) const {
    return streamed.positions * attention.link_bytes / bytes_per_cycle_ + streamed.starts * latency_cycles_;
  }

 private:
  const std::vector<State>* states_ = nullptr;
  int hot_tokens_ = 0, group_ = 1;
  double bytes_per_cycle_ = 0, latency_cycles_ = 0;
};

// What one die's KV memory sustains.
double kv_memory_gbytes_per_s(const Architecture& arch);

}  // namespace hardwire
