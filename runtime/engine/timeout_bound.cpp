#include "runtime/engine/timeout_bound.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/image/host_transfers.h"
#include "models/physical/power_cap.h"
#include "models/support/error.h"
#include "models/timing/dispatch.h"
#include "models/timing/gpu_timer.h"
#include "models/timing/instruction_cost.h"
#include "models/timing/pcie_wire.h"
#include "models/timing/speculation.h"
#include "models/timing/transfers.h"

namespace hardwire {
namespace {

constexpr double kHostAllowanceS = 0.1;  // Assumed: twice the 50 ms that PCIe allows for a read.

// A wave of such tokens still takes a small part of the 106 days that the bus's clock can count.
constexpr double kSlowestTokenS = 3600;

// More than a request of one token moves over PCIe, with all its packets' overhead.
constexpr double kPcieBytesPerToken = 4096;

// Transfers gives a mean over replays, on idle links. This margin covers bad luck and contention.
constexpr double kLinkMargin = 4;

double link_cycles(const Transfers::Cost& cost, const PowerCap& cap) {
  return kLinkMargin * (cost.cycles + cap.byte_cycles(0, cost.link_bytes));
}

// One token that runs alone, with a full KV cache and nothing overlapped.
double token_cycles(const Design& design, const Transfers& transfers, const PowerCap& cap) {
  double cycles = static_cast<double>(dispatch_cycles(1)) + cap.byte_cycles(kPcieBytesPerToken, 0);
  for (const Stage& stage : design.stages)
    cycles += static_cast<double>(stage.send_cycles(1)) + link_cycles(transfers.send(stage, 1), cap);
  if (design.arch.is_gpu()) {
    const Chunk last{.position = static_cast<double>(design.arch.kv.tokens)};
    return cycles + GpuPipelineTimer(design).step(last).ns() * design.arch.clock_mhz / 1e3;
  }
  for (const Stage& stage : design.stages) {
    for (int index = stage.first_instruction; index < stage.end_instruction; ++index) {
      const Instruction& step = design.program.instructions[index];
      const InstructionCost<int64_t> cost = worst_cost(design, step);
      cycles += static_cast<double>(std::max(cost.latency, cost.occupancy));
      if (crosses_links(step.opcode)) cycles += link_cycles(transfers.cross(stage, step, 1), cap);
    }
  }
  return cycles;
}

}  // namespace

CompletionTimeout timeout_bound(const Design& design) {
  const Architecture& arch = design.arch;
  const Transfers transfers(design);
  const PowerCap cap(design);
  const double cycle_s = 1e-6 / arch.clock_mhz;
  const double fetch_s = 2e-9 * (2 * arch.pcie.latency_ns + arch.host.memory_latency_ns);  // Descriptor and payload.
  double cycles = token_cycles(design, transfers, cap);
  if (design.draft) {
    cycles +=
        token_cycles(*design.draft, Transfers(*design.draft), cap) + static_cast<double>(draft_round_trip_cycles(arch));
  } else if (arch.proposed_tokens() > 0) {
    cycles += static_cast<double>(lookup_cycles(arch.longest_context()));
  }
  const double token_s = fetch_s + cycle_s * cycles + slowest_token_under_cap_s(design);
  if (token_s > kSlowestTokenS) {
    throw InputError(fmt::format("with a full KV cache a token could take {:.3g} s, and the driver's limit is {} s",
                                 token_s, kSlowestTokenS),
                     "a faster design, fewer kv.tokens, or --fidelity estimate");
  }
  // Every slot may be decoding, the power cap may still hold a wave, and finished prompts may have KV to
  // hand over to the decoding dies.
  const double base_s = kHostAllowanceS +
                        token_s * (arch.host.slots * (arch.proposed_tokens() + 1) + arch.fabric.wave_tokens) +
                        cycle_s * link_cycles(transfers.hand_over_kv(arch.kv.tokens), cap);
  // The shorter a transfer, the more its latency weighs on each word.
  const int64_t words =
      std::max<int64_t>(arch.has_lora() ? std::min(page_words(design), adapter_words(design)) : page_words(design), 1);
  const double transfer_s = fetch_s + 1e-9 * bulk_transfer_ns(arch, words, /*is_write=*/true);
  return {.base_s = base_s,
          .per_prompt_token_s = token_s,
          .per_word_s = kLinkMargin * transfer_s / static_cast<double>(words)};
}

}  // namespace hardwire
