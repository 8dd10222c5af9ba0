// A request as the card holds it, and the checks that it passes on the way in.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "models/image/design.h"
#include "models/isa/sampling.h"
#include "rtl/spec/registers.h"

namespace hardwire {

struct Job {
  // From a descriptor and a payload that have no fault.
  Job(const Design& design, const registers::Descriptor& descriptor, std::span<const uint32_t> payload);

  std::vector<int> pages;
  std::vector<int> tokens;  // By position: the prompt, then the reply. Zero where the payload has none.
  std::vector<int> stop_ids;
  int prompt_tokens, start_position, max_tokens;
  Sampling sampling;
  int adapter = 0;
};

// The length of a valid `generate` descriptor's payload.
int64_t payload_words(const Design& design, const registers::Descriptor& descriptor);

// The first fault that the card finds, if any.
std::optional<registers::Fault> descriptor_fault(const Design& design, const registers::Descriptor& descriptor);
std::optional<registers::Fault> payload_fault(const Design& design, const registers::Descriptor& descriptor,
                                              std::span<const uint32_t> payload);

}  // namespace hardwire
