// What a design puts on the links between its dies.
#pragma once

#include <cstdint>
#include <vector>

#include "models/image/design.h"
#include "models/timing/interconnect.h"

namespace hardwire {

// Decode runs on pipeline 0. With die.separate_prefill, prompts run on pipeline 1, whose dies are numbered after it.
inline int pipeline_count(const Design& design) { return design.arch.die.separate_prefill ? 2 : 1; }
inline int pipeline_groups(const Design& design) { return design.pipeline_dies() / design.arch.die.group; }
inline int networked_dies(const Design& design) { return pipeline_count(design) * design.pipeline_dies(); }

// A KV die joins its compute die by a link that nothing else uses.
inline LinkSettings kv_link(LinkSettings link) {
  link.topology = Topology::kChain;
  return link;
}

// A token that passes to a stage on another die takes along its slot, id, position and sampling settings.
inline constexpr int kTokenHeaderBytes = 27;

// What each die of a stage's group sends for a token, or 0 if the receiver lies on the same dies.
int sent_token_bytes(const Design& design, const Stage& stage);

// No die knows what another does until word of it has crossed the links. These give that time, and 0 for a GPU.
//   From the next stage back to `stage`: that the next stage is idle, or has taken a wave.
int64_t notice_cycles(const Design& design, const Interconnect& network, const Stage& stage);
//   Across the stage's group: that a collective has ended, which only links with errors leave in doubt.
int64_t confirm_cycles(const Design& design, const Interconnect& network, const Stage& stage);

Collective collective_of(Opcode opcode);

// The bytes that each die of the pipeline hands over after so many positions, if prefill is separate. Of a ring it
// sends only what the next token will read.
std::vector<int64_t> kv_bytes_by_die(const Design& design, int positions);

}  // namespace hardwire
