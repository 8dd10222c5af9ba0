// A stage's instructions as the kernels that one GPU of its group runs. docs/gpu.md lists what is fused.
#pragma once

#include <compare>
#include <map>

#include "models/image/design.h"
#include "models/timing/attention_span.h"
#include "models/timing/causes.h"

namespace hardwire {

// All sizes are one GPU's share.
struct GpuKernel {
  enum class Kind { kVector, kMatmul, kExperts, kAttention, kRecurrence, kCollective };

  Kind kind = Kind::kVector;
  Cause cause = kVectorWork;  // Of the time in which the kernel is not bound by its weights.
  bool is_launched = true;    // Otherwise it is fused into a neighbour.
  bool only_to_sample = false;
  bool by_user = false;  // Each GPU runs the whole kernel, on the tokens of its own users.

  double held_bytes = 0;    // The constants that the kernel adds to the GPU's memory.
  double weight_bytes = 0;  // Read once a step, or once for each expert that the step uses.
  // For each token, or for each use of an expert. A collective's bytes leave through the GPU's link.
  double token_bytes = 0, token_flops = 0;
  double peak_tflops = 0;

  // Experts only:
  int experts = 0, active_experts = 0;
  bool routed = false;  // Each GPU holds some of the experts whole.

  // Attention only. A pair is a token and a position that the token sees.
  AttentionSpan span;
  double position_bytes = 0, decode_pair_flops = 0, prompt_pair_flops = 0;

  double request_bytes = 0;  // Recurrences only: the state of one request, which a step reads and writes once.

  int phases = 0;  // Collectives only: how often the data crosses the group.

  auto operator<=>(const GpuKernel&) const = default;
};

// Each distinct kernel, with how many the stage has. Identical layers thus cost one evaluation.
using GpuKernels = std::map<GpuKernel, int>;

GpuKernels gpu_kernels(const Design& design, int stage);

}  // namespace hardwire
