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

// Hadamard transforms in place, which together keep every product of a query and a key. They spread a large channel
// over its head. `offsets` is empty, or has one for each channel. Each returns its saturations.
int64_t rotate_queries(std::span<Wide> heads, int head_dim);
int64_t rotate_keys(std::span<Wide> heads, int head_dim, std::span<const Factor> offsets);

// The mean of the context's values, weighed by 2^(query . key). The context is not empty, and was stored at `kv_bits`.
// The output may leave out the last channels.
AttentionSaturations attend(std::span<const Wide> query, std::span<const KvRun> context, int kv_bits,
                            std::span<Wide> output, const Kernels& kernels, const SoftmaxOptions& options = {});

}  // namespace hardwire
