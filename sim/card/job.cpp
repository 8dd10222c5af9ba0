#include "sim/card/job.h"

#include <algorithm>

#include "models/image/host_transfers.h"
#include "models/image/kv_ring.h"

namespace hardwire {

using registers::Descriptor;
using registers::Fault;

namespace {

int adapter_field_words(const Design& design) { return design.arch.has_lora() ? 1 : 0; }

// A lookup searches the whole prompt, even the part whose KV is cached.
uint32_t first_sent(const Design& design, const Descriptor& descriptor) {
  return design.arch.speculation.method == Speculation::kNgram ? 0 : descriptor.start_position;
}

struct Payload {
  uint32_t adapter;
  std::span<const uint32_t> pages, tokens;

  Payload(const Design& design, const Descriptor& descriptor, std::span<const uint32_t> words)
      : adapter(design.arch.has_lora() ? words.front() : 0),
        pages(words.subspan(adapter_field_words(design), descriptor.pages)),
        tokens(words.subspan(adapter_field_words(design) + descriptor.pages)) {}
};

std::optional<Fault> transfer_fault(const Design& design, const Descriptor& descriptor) {
  const bool is_adapter = descriptor.command == registers::kLoadAdapter;
  if (is_adapter ? !design.arch.has_lora() : host_pages(design) == 0) return Fault::kBadCommand;
  const int64_t number = descriptor.pages;
  if (is_adapter ? number < 1 || number > design.arch.lora.adapters : number >= design.kv.pages) return Fault::kBadPage;
  return descriptor.payload_address % 4096 == 0 ? std::nullopt : std::optional(Fault::kBadAddress);
}

}  // namespace

Job::Job(const Design& design, const Descriptor& descriptor, std::span<const uint32_t> payload)
    : tokens(first_sent(design, descriptor)),
      stop_ids(descriptor.stop_ids.begin(), descriptor.stop_ids.begin() + descriptor.stop_count),
      prompt_tokens(static_cast<int>(descriptor.prompt_tokens)),
      start_position(static_cast<int>(descriptor.start_position)),
      max_tokens(static_cast<int>(descriptor.max_tokens)),
      sampling{descriptor.inverse_temperature, descriptor.top_p, descriptor.top_k, descriptor.seed} {
  const Payload parts(design, descriptor, payload);
  adapter = static_cast<int>(parts.adapter);
  pages.assign(parts.pages.begin(), parts.pages.end());
  tokens.insert(tokens.end(), parts.tokens.begin(), parts.tokens.end());
}

int64_t payload_words(const Design& design, const Descriptor& descriptor) {
  return int64_t{descriptor.pages} + adapter_field_words(design) + descriptor.prompt_tokens -
         first_sent(design, descriptor);
}

std::optional<Fault> descriptor_fault(const Design& design, const Descriptor& descriptor) {
  if (descriptor.command < registers::kGenerate || descriptor.command > registers::kLoadAdapter)
    return Fault::kBadCommand;
  if (descriptor.command > registers::kAddPage) return transfer_fault(design, descriptor);
  if (int64_t{descriptor.slot} >= design.arch.host.slots) return Fault::kBadSlot;
  if (descriptor.command == registers::kCancel) return std::nullopt;
  const KvCache& kv = design.kv;
  const int64_t pages = descriptor.pages, prompt_tokens = descriptor.prompt_tokens;
  if (descriptor.command == registers::kAddPage)
    return pages < kv.pages ? std::nullopt : std::optional(Fault::kBadPage);

  if (descriptor.start_position >= descriptor.prompt_tokens || descriptor.max_tokens == 0 || pages > kv.pages ||
      prompt_tokens > pages * kv.page_tokens ||
      prompt_tokens + descriptor.max_tokens > int64_t{kv.pages} * kv.page_tokens ||
      (design.arch.has_kv_memory() && prompt_tokens + descriptor.max_tokens > design.arch.longest_context()) ||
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
  const Payload parts(design, descriptor, payload);
  if (int64_t{std::ranges::max(parts.pages)} >= design.kv.pages || int64_t{parts.adapter} > design.arch.lora.adapters)
    return Fault::kBadPage;
  if (int64_t{std::ranges::max(parts.tokens)} >= design.program.vocabulary) return Fault::kBadToken;
  return std::nullopt;
}

}  // namespace hardwire
