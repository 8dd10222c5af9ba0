// The cycles of one instruction in its context: the token's position, and the experts that the token uses.
//
// instruction_cost() holds the only formula. The functions after it describe the contexts that the SystemC card, the
// estimate and the bounds need, so a new kind of cost is a field in CostContext and a term in that formula.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <tuple>

#include "models/image/design.h"
#include "models/timing/causes.h"
#include "models/timing/kv_stream.h"

namespace hardwire {

// In this file `Number` is int64_t for one real token, and double for a mean or a sum over many tokens.
template <typename Number>
struct CostContext {
  Number tokens = 1;
  Number kv_rows = 0;  // Rows of the KV banks that attention reads, over all the tokens.
  Number experts = 0;  // How many of a token's experts lie on the busiest die.
  Number stream = 0;   // Cycles in which the tokens' KV arrives from beside the die.
};

template <typename Number>
struct InstructionCost {
  Number work = 0;       // The part of the latency in which data streams through the unit.
  Number latency = 0;    // From the start until the result.
  Number occupancy = 0;  // From the start until the unit can start again.
  Number stall = 0;      // The part of the work in which the banks wait for that stream.
};

template <typename Number>
InstructionCost<Number> instruction_cost(const Instruction& instruction, const CostContext<Number>& context) {
  const Timing& timing = instruction.timing;
  Number repeated = 0, stall = 0;
  if (instruction.unit == Unit::kAttention) {
    repeated = std::max<Number>(timing.per_kv_row * context.kv_rows, context.stream);
    stall = repeated - timing.per_kv_row * context.kv_rows;
  } else if (instruction.routed()) {
    repeated = timing.per_kv_row * (context.tokens * context.experts);
  }
  const auto for_each_token = [&](int64_t cycles) { return context.tokens * static_cast<Number>(cycles); };
  return {.work = for_each_token(timing.work) + repeated,
          .latency = for_each_token(timing.fixed_latency()) + repeated,
          .occupancy = for_each_token(timing.busy) + repeated,
          .stall = stall};
}

// Sparse attention's positions fall on the banks at random, and the bank with the most of them sets the pace.
int sparse_rows(const KvCache& kv, int top_positions);

// A row holds one position in each bank, and attention reads every row that holds a visible position.
inline int kv_rows_read(const KvCache& kv, const Instruction& instruction, int position) {
  if (instruction.unit != Unit::kAttention) return 0;
  const int rows = position / kv.banks - instruction.first_visible(position) / kv.banks + 1;
  return instruction.top_positions > 0 ? std::min(rows, sparse_rows(kv, instruction.top_positions)) : rows;
}

// One token at `position`.
inline InstructionCost<int64_t> cost_at(const KvCache& kv, const Instruction& instruction, int position,
                                        int64_t experts = 0, int64_t stream = 0) {
  return instruction_cost<int64_t>(
      instruction, {.kv_rows = kv_rows_read(kv, instruction, position), .experts = experts, .stream = stream});
}

// A lower bound for one token: no KV row is read, and no routed expert runs.
inline InstructionCost<int64_t> least_cost(const Instruction& instruction) {
  return instruction_cost<int64_t>(instruction, {});
}

// An upper bound for one token: the KV cache is full, and all the token's experts lie on one die.
InstructionCost<int64_t> worst_cost(const Design& design, const Instruction& instruction);

// The tokens at `count` consecutive positions, from `first` on.
class PositionRange {
 public:
  PositionRange(const KvCache& kv, int first, int count, const KvStream& stream = {}, KvReuse reuse = {})
      : kv_(kv), first_(first), count_(count), stream_(stream), reuse_(reuse) {}

  // One token, averaged over the positions.
  InstructionCost<double> mean_cost(const Instruction& instruction, double experts) {
    return instruction_cost<double>(instruction, {.kv_rows = kv_rows(instruction).mean,
                                                  .experts = experts,
                                                  .stream = stream_cycles(instruction) / std::max(count_, 1)});
  }

  // The sum over the `tokens` of the range that run the instruction.
  InstructionCost<double> total_cost(const Instruction& instruction, double tokens, double experts) {
    return instruction_cost<double>(instruction,
                                    {tokens, kv_rows(instruction).total, experts, stream_cycles(instruction)});
  }

  // Sums over the range.
  double stream_cycles(const Instruction& instruction) {
    return stream_.serves(instruction) ? stream_.cycles(instruction, kv_rows(instruction).streamed) : 0;
  }
  double stream_bytes(const Instruction& instruction) {
    return stream_.serves(instruction) ? stream_.bytes(instruction, kv_rows(instruction).streamed) : 0;
  }

 private:
  struct Rows {
    double mean = 0, total = 0;
    Streamed streamed;
  };

  Rows kv_rows(const Instruction& instruction) {
    return instruction.unit == Unit::kAttention ? attention_rows(instruction) : Rows{};
  }
  Rows attention_rows(const Instruction& attention);

  KvCache kv_;
  int first_, count_;
  KvStream stream_;
  KvReuse reuse_;
  std::map<std::tuple<int, bool, int>, Rows> rows_by_window_;  // Layers that see alike read the same rows.
};

// Divides among the causes the `cycles` by which an instruction lengthens a token's path. When the instruction follows
// another through the same pipeline, `cycles` is less than its latency: its work then counts first, as only that shows.
template <typename Number>
void attribute_cycles(std::array<Number, kCauseCount>& by_cause, const Instruction& instruction,
                      const InstructionCost<Number>& cost, Number cycles) {
  const Number work = std::min(cycles, cost.work);
  const Number wires =
      std::min<Number>(std::max<Number>(cycles - work - instruction.timing.pipeline, 0), instruction.timing.wires);
  const Number stall = std::min(work, cost.stall);
  by_cause[kHbm] += stall;
  by_cause[cause_of_work(instruction)] += work - stall;
  by_cause[kWires] += wires;
  by_cause[kPipelines] += cycles - work - wires;
}

}  // namespace hardwire
