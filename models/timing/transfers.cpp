#include "models/timing/transfers.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "models/timing/traffic.h"

namespace hardwire {

Transfers::Transfers(const Design& design)
    : design_(design),
      network_(design.arch.link, networked_dies(design), design.arch.die.group),
      to_kv_die_(kv_link(design.arch.link), 2, 1) {}

Transfers::Cost Transfers::in_cycles(const Interconnect::Cost& cost) const {
  const double cycles_per_ns = design_.arch.clock_mhz / 1e3;
  return {.cycles = std::ceil(cost.ns * cycles_per_ns),
          .busy_cycles = cost.busy_ns * cycles_per_ns,
          .link_bytes = cost.link_bytes};
}

// Die `from + i` sends `sizes[i]` to die `to + i`, all at once. On each link a message waits for earlier messages.
Transfers::Cost Transfers::parallel_sends(int from, int to, const std::vector<int64_t>& sizes) const {
  Interconnect::Cost all;
  std::map<std::pair<int, int>, double> busy_ns;
  for (const int64_t bytes : sizes) {
    const Interconnect::Cost one = network_.send(from, to, bytes);
    all.link_bytes += one.link_bytes;
    for (int at = from, next = 0; at != to; at = next) {
      next = network_.grid().next(at, to);
      double& queued_ns = busy_ns[{at, next}];
      all.ns = std::max(all.ns, queued_ns + one.ns);
      all.busy_ns = std::max(all.busy_ns, queued_ns += one.busy_ns);
    }
    ++from, ++to;
  }
  return in_cycles(all);
}

Transfers::Cost Transfers::cross(const Stage& stage, const Instruction& instruction, int tokens) const {
  const int64_t bytes = int64_t{instruction.link_bytes} * tokens;
  if (instruction.opcode != Opcode::kExchange)
    return in_cycles(network_.collective(collective_of(instruction.opcode), stage.die, bytes));
  const Cost one = in_cycles(to_kv_die_.send(0, 1, bytes));
  // The operands go out, and are more than the result, which comes back in the link's other direction.
  return {.cycles = one.cycles,
          .kv_busy_cycles = instruction.inputs.size() > 1 ? one.busy_cycles : 0,
          .link_bytes = one.link_bytes * design_.arch.die.group};
}

Transfers::Cost Transfers::send(const Stage& stage, int tokens) const {
  if (stage.send_link_bytes == 0) return {};
  const int to = &stage == &design_.stages.back() ? 0 : (&stage + 1)->die;
  return parallel_sends(stage.die, to,
                        std::vector(design_.arch.die.group, int64_t{sent_token_bytes(design_, stage)} * tokens));
}

Transfers::Cost Transfers::hand_over_kv(int positions) const {
  if (!design_.arch.die.separate_prefill) return {};
  const std::vector<int64_t> sizes = kv_bytes_by_die(design_, positions);
  Cost cost = parallel_sends(design_.pipeline_dies(), 0, sizes);
  if (!design_.arch.kv.separate_dies) return cost;
  cost.cycles += 2 * in_cycles(to_kv_die_.send(0, 1, std::ranges::max(sizes))).cycles;
  for (const int64_t bytes : sizes) cost.link_bytes += 2 * to_kv_die_.send(0, 1, bytes).link_bytes;
  return cost;
}

}  // namespace hardwire
