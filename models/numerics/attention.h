// Attention for one head of one token.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "models/numerics/kernels.h"
#include "models/numerics/kv_tile.h"

namespace hardwire {

struct AttentionSaturations {
  int64_t scores = 0, outputs = 0;
};

struct SoftmaxOptions {
  std::optional<SoftCap> cap;
  std::optional<Factor> sink;  // One more score, which has no value.
};

// The mean of the context's values, weighed by 2^(query . key). The context is not empty, and was stored at `kv_bits`.
// The output may leave out the last channels.
AttentionSaturations attend(std::span<const Wide> query, std::span<const KvRun> context, int kv_bits,
                            std::span<Wide> output, const Kernels& kernels, const SoftmaxOptions& options = {});

}  // namespace hardwire
