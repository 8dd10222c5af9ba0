#include "sim/estimate/activity.h"

#include "models/support/integers.h"
#include "models/timing/attention_span.h"
#include "models/timing/paging.h"
#include "rtl/spec/registers.h"
#include "sim/pcie/wire.h"

namespace hardwire {
namespace {

// A doorbell, then the card's reads of the descriptor and the payload, and another doorbell and descriptor for each
// later KV page. For each token, a completion, an interrupt and the driver's doorbell, though a busy driver rings one
// doorbell for several tokens.
int64_t pcie_bytes(const Design& design, int input_tokens, int output_tokens) {
  const int first_pages = PagingPolicy(design).pages_wanted(input_tokens, output_tokens);
  const int descriptors = 1 + design.kv.pages_for(input_tokens, output_tokens) - first_pages;
  const auto write = [](int64_t words) { return kMemoryPacketOverheadBytes + 4 * words; };
  const auto read = [&](int64_t words) {
    const int64_t packets = ceil_div(4 * words, design.arch.pcie.max_payload_bytes);
    return packets * (kMemoryPacketOverheadBytes + kOtherPacketOverheadBytes) + 4 * words;
  };
  return descriptors * (write(1) + read(registers::Descriptor::kWords)) + read(first_pages + input_tokens) +
         output_tokens * (write(registers::Completion::kWords) + 2 * write(1));
}

}  // namespace

Activity request_activity(const Design& design, int input_tokens, int output_tokens) {
  const int tokens = input_tokens + output_tokens - 1;  // The last output token is not fed back.
  Activity activity{.pcie_bytes = static_cast<double>(pcie_bytes(design, input_tokens, output_tokens))};
  activity.instructions.reserve(design.program.instructions.size());
  for (const Instruction& instruction : design.program.instructions) {
    const int count = instruction.only_to_sample ? output_tokens : tokens;
    const bool attends = instruction.unit == Unit::kAttention;
    activity.instructions.push_back(
        {static_cast<double>(count), attends ? span_of(instruction).pairs(tokens - count, count) : 0});
  }
  return activity;
}

}  // namespace hardwire
