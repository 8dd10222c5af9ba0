// What passes in bulk between the host's memory and the card: KV pages, and LoRA adapters. docs/registers.md gives the
// commands.
#pragma once

#include <cstdint>
#include <vector>

#include "models/image/design.h"

namespace hardwire {

// Whether the runtime keeps prefixes for this chip. States that lie in a request's slot cannot be shared.
bool caches_prefixes(const Design& design);
const char* why_no_prefix_cache(const Design& design);  // Empty if there is one.

// The 32-bit words of one KV page: first the model's own, then those of any draft model.
int64_t own_page_words(const Design& design);
int64_t page_words(const Design& design);

// The pages that kv.host_gbytes holds.
int host_pages(const Design& design);

// The matrices that an adapter changes, in the order in which it holds them: those of the layers, except experts and
// matrices with a copy for each head. Empty for a chip without a LoRA unit.
std::vector<int> adapted_matrices(const Design& design);

// An adapter has the full lora.rank for each of those matrices, with zeros for what it leaves alone.
int64_t adapter_words(const Design& design);

}  // namespace hardwire
