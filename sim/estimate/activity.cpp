#include "sim/estimate/activity.h"

#include <cmath>

#include "models/support/integers.h"
#include "models/timing/attention_span.h"
#include "models/timing/paging.h"
#include "models/timing/pcie_wire.h"
#include "models/timing/speculation.h"
#include "rtl/spec/registers.h"

namespace hardwire {

// A doorbell, then the card's reads of the descriptor and the payload, and another doorbell and descriptor for each
// later KV page. For each token, a completion, an interrupt and the driver's doorbell, though a busy driver rings one
// doorbell for several tokens.
int64_t pcie_bytes(const Design& design, const Workload& request) {
  const int input_tokens = request.input_tokens, output_tokens = request.output_tokens;
  const int first_pages = PagingPolicy(design).pages_wanted(input_tokens, output_tokens);
  const int descriptors = 1 + design.kv.pages_for(input_tokens, output_tokens) - first_pages;
  const auto write = [](int64_t words) { return kMemoryPacketOverheadBytes + 4 * words; };
  const auto read = [&](int64_t words) {
    const int64_t packets = ceil_div(4 * words, design.arch.pcie.max_payload_bytes);
    return packets * (kMemoryPacketOverheadBytes + kOtherPacketOverheadBytes) + 4 * words;
  };
  return descriptors * (write(1) + read(registers::Descriptor::kWords)) +
         read(first_pages + input_tokens - request.cached_tokens) +
         output_tokens * (write(registers::Completion::kWords) + 2 * write(1));
}

Activity run_of_tokens(const Design& design, int first, int count, double sampling) {
  Activity activity;
  activity.instructions.reserve(design.program.instructions.size());
  for (const Instruction& instruction : design.program.instructions) {
    const bool attends = instruction.unit == Unit::kAttention;
    activity.instructions.push_back(
        {instruction.only_to_sample ? sampling : count, attends ? span_of(instruction).pairs(first, count) : 0});
  }
  return activity;
}

Activity request_activity(const Design& design, const Workload& request) {
  const Architecture& arch = design.arch;
  const int uncached = request.input_tokens - request.cached_tokens;
  const int gaps = request.output_tokens - 1;  // The last output token is not fed back.
  const int proposed = proposals_within(arch, request.output_tokens);
  const double per_step = expected_tokens_per_step(arch, proposed), steps = gaps / per_step;
  Activity all = run_of_tokens(design, request.input_tokens, gaps, gaps);
  all *= (proposed + 1) / per_step;
  all += run_of_tokens(design, request.cached_tokens, uncached, 1);
  all.pcie_bytes = static_cast<double>(pcie_bytes(design, request));
  if (arch.proposed_tokens() == 0) return all;

  const double all_kept = std::pow(arch.speculation.acceptance, proposed);
  all.speculation = {steps, steps * proposed, gaps - steps, steps * (1 - all_kept)};
  if (!design.draft) return all;
  // After a step that keeps every proposal, the draft model must still run the last of them.
  const double drafted = proposed + all_kept;
  Activity& draft =
      all.draft.emplace_back(run_of_tokens(*design.draft, request.input_tokens, gaps, gaps * proposed / drafted));
  draft *= drafted / per_step;
  draft += run_of_tokens(*design.draft, request.cached_tokens, uncached, 0);
  return all;
}

}  // namespace hardwire
