#include "sim/card/job.h"

#include <algorithm>

#include "models/image/kv_ring.h"

namespace hardwire {

using registers::Descriptor;
using registers::Fault;

Job::Job(const Descriptor& descriptor, std::span<const uint32_t> payload)
    : pages(payload.begin(), payload.begin() + descriptor.pages),
      tokens(descriptor.start_position),
      stop_ids(descriptor.stop_ids.begin(), descriptor.stop_ids.begin() + descriptor.stop_count),
      prompt_tokens(static_cast<int>(descriptor.prompt_tokens)),
      start_position(static_cast<int>(descriptor.start_position)),
      max_tokens(static_cast<int>(descriptor.max_tokens)),
      sampling{descriptor.inverse_temperature, descriptor.top_p, descriptor.top_k, descriptor.seed} {
  tokens.insert(tokens.end(), payload.begin() + descriptor.pages, payload.end());
}

int64_t payload_words(const Descriptor& descriptor) {
  return int64_t{descriptor.pages} + descriptor.prompt_tokens - descriptor.start_position;
}

std::optional<Fault> descriptor_fault(const Design& design, const Descriptor& descriptor) {
  if (descriptor.command < registers::kGenerate || descriptor.command > registers::kAddPage) return Fault::kBadCommand;
  if (int64_t{descriptor.slot} >= design.arch.host.slots) return Fault::kBadSlot;
  if (descriptor.command == registers::kCancel) return std::nullopt;
  const KvCache& kv = design.kv;
  const int64_t pages = descriptor.pages, prompt_tokens = descriptor.prompt_tokens;
  if (descriptor.command == registers::kAddPage)
    return pages < kv.pages ? std::nullopt : std::optional(Fault::kBadPage);

  if (descriptor.start_position >= descriptor.prompt_tokens || descriptor.max_tokens == 0 || pages > kv.pages ||
      prompt_tokens > pages * kv.page_tokens ||
      prompt_tokens + descriptor.max_tokens > int64_t{kv.pages} * kv.page_tokens ||
      descriptor.stop_count > descriptor.stop_ids.size() ||
      (descriptor.start_position > 0 && has_slot_states(design))) {
    return Fault::kBadLength;
  }
  if (int64_t{descriptor.top_k} > design.arch.sampler.candidates || descriptor.top_p == 0 ||
      descriptor.top_p > 1U << Sampling::kFractionBits) {
    return Fault::kBadSampling;
  }
  if (descriptor.payload_address % 4096 != 0) return Fault::kBadAddress;
  return std::nullopt;
}

std::optional<Fault> payload_fault(const Design& design, const Descriptor& descriptor,
                                   std::span<const uint32_t> payload) {
  if (int64_t{std::ranges::max(payload.first(descriptor.pages))} >= design.kv.pages) return Fault::kBadPage;
  if (int64_t{std::ranges::max(payload.subspan(descriptor.pages))} >= design.program.vocabulary)
    return Fault::kBadToken;
  return std::nullopt;
}

}  // namespace hardwire
