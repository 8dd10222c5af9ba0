// Limits on what a tokenizer can make of a text. Both are untrusted, and a small input can ask for much memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "models/support/file.h"
#include "models/support/step_budget.h"

namespace hardwire {

inline constexpr int32_t kMaxTokenId = 1 << 21;
inline constexpr size_t kMaxEncodedBytes = 64 * kMiB;

// Throws an InputError if a tokenizer's steps have made a text more than 16 times longer.
void check_growth(size_t bytes_before, size_t bytes_after);

}  // namespace hardwire
