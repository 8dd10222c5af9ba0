#include "models/timing/instruction_cost.h"

#include <cmath>

namespace hardwire {

// The expected largest of as many near-normal counts as there are banks.
int sparse_rows(const KvCache& kv, int top_positions) {
  const double mean = static_cast<double>(top_positions) / kv.banks;
  return static_cast<int>(std::ceil(mean + std::sqrt(2 * std::log(kv.banks) * mean)));
}

InstructionCost<int64_t> worst_cost(const Design& design, const Instruction& instruction) {
  const int64_t experts = std::max(instruction.active_experts, 1);
  const int longest = design.arch.longest_context();
  const KvStream stream(design);
  const double stream_cycles = stream.serves(instruction) ? stream.cycles(instruction, {longest + 1.0, 1}) : 0;
  return instruction_cost<int64_t>(instruction, {.kv_rows = longest / design.kv.banks + 1,
                                                 .experts = experts,
                                                 .stream = static_cast<int64_t>(std::ceil(stream_cycles))});
}

PositionRange::Rows PositionRange::attention_rows(const Instruction& attention) {
  const auto [entry, is_new] =
      rows_by_window_.try_emplace({attention.window, attention.chunked, attention.top_positions});
  if (!is_new) return entry->second;
  Rows sums;
  for (int position = first_; position < first_ + count_; ++position) {
    const double rows = kv_rows_read(kv_, attention, position);
    sums.mean += rows / count_;
    sums.total += rows;
    const Streamed own = streamed_by(attention, position, reuse_);
    sums.streamed = {sums.streamed.positions + own.positions, sums.streamed.starts + own.starts};
  }
  return entry->second = sums;
}

}  // namespace hardwire
