#include "models/timing/performance.h"

#include <algorithm>

namespace hardwire {

Activity& Activity::operator+=(const Activity& more) {
  instructions.resize(std::max(instructions.size(), more.instructions.size()));
  for (size_t i = 0; i < more.instructions.size(); ++i) {
    instructions[i].tokens += more.instructions[i].tokens;
    instructions[i].kv_positions += more.instructions[i].kv_positions;
  }
  waves += more.waves;
  wakes += more.wakes;
  awake_s += more.awake_s;
  pcie_bytes += more.pcie_bytes;
  link_bytes += more.link_bytes;
  gpu_working_s += more.gpu_working_s;
  sum_escapes += more.sum_escapes;
  kv_memory_bytes += more.kv_memory_bytes;
  spilled_pages += more.spilled_pages;
  restored_pages += more.restored_pages;
  speculation.steps += more.speculation.steps;
  speculation.proposed += more.speculation.proposed;
  speculation.accepted += more.speculation.accepted;
  speculation.rejected += more.speculation.rejected;
  draft.resize(std::max(draft.size(), more.draft.size()));
  if (!more.draft.empty()) draft.front() += more.draft.front();
  return *this;
}

Activity& Activity::operator*=(double times) {
  for (Counts& counts : instructions) counts = {counts.tokens * times, counts.kv_positions * times};
  waves *= times;
  wakes *= times;
  awake_s *= times;
  pcie_bytes *= times;
  link_bytes *= times;
  gpu_working_s *= times;
  sum_escapes *= times;
  kv_memory_bytes *= times;
  spilled_pages *= times;
  restored_pages *= times;
  speculation = {speculation.steps * times, speculation.proposed * times, speculation.accepted * times,
                 speculation.rejected * times};
  for (Activity& own : draft) own *= times;
  return *this;
}

Activity draft_activity(const Activity& card) {
  Activity own = card.draft.empty() ? Activity{} : card.draft.front();
  own.wakes = card.wakes;
  own.awake_s = card.awake_s;
  return own;
}

}  // namespace hardwire
