#include "models/tokenizer/limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "models/support/error.h"
#include "models/support/text.h"

namespace hardwire {

void check_growth(size_t bytes_before, size_t bytes_after) {
  constexpr size_t kMaxGrowth = 16, kSpareBytes = 64, kMaxGrownBytes = 2 * kMaxEncodedBytes;
  const size_t limit = std::min(kMaxGrowth * bytes_before + kSpareBytes, kMaxGrownBytes);
  if (bytes_after <= limit) return;
  throw InputError(
      fmt::format("its steps grow {} bytes to {}, and the limit is {}", with_commas(static_cast<int64_t>(bytes_before)),
                  with_commas(static_cast<int64_t>(bytes_after)), with_commas(static_cast<int64_t>(limit))),
      "check its normalizer, pre_tokenizer and decoder");
}

}  // namespace hardwire
