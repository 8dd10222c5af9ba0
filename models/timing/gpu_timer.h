// The time of one step of a GPU: every kernel once, on a batch of decode tokens and prompt chunks. Each kernel takes
// its launch and the longer of its memory and tensor times. The cycle level and the estimate both use this formula.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "models/timing/gpu_kernels.h"

namespace hardwire {

// Consecutive tokens of one request. A decode token is a chunk of one that samples.
struct Chunk {
  double position = 0;  // Of the first token.
  double tokens = 1;
  bool samples = true;  // Whether the last token draws the next.
  double requests = 1;  // How many requests have such a chunk in the batch.
  double spread = 1;    // A decode token may stand for those at so many positions, of which `position` is the middle.

  bool is_decode() const { return tokens == 1 && samples; }
};

struct StepTime {
  // As a decode token sees the step: what the prompts add is kOtherTokens.
  std::array<double, kCauseCount> by_cause_ns{};
  double streaming_ns = 0, computing_ns = 0;  // For which the HBM and the tensor cores are busy. They overlap.
  double working_ns = 0;                      // For which either is busy.
  double sending_ns = 0;                      // For which the links are busy.
  double link_bytes = 0;                      // Sent by one GPU.

  double ns() const;
  StepTime& add(const StepTime& more, double times = 1);
};

class GpuTimer {
 public:
  // The design must outlive the timer.
  GpuTimer(const Design& design, int stage);

  StepTime step(std::span<const Chunk> batch) const;

 private:
  struct Work;

  StepTime run(std::span<const Chunk> batch, bool with_prompts) const;
  Work attention_work(const GpuKernel& kernel, std::span<const Chunk> batch, bool decodes) const;
  Work expert_work(const GpuKernel& kernel, double tokens) const;

  const Architecture& arch_;
  bool is_first_;
  GpuKernels kernels_;
  double phase_ns_;  // The latency between the two GPUs of the group that lie farthest apart.
};

// A step through all the stages, one after another.
class GpuPipelineTimer {
 public:
  explicit GpuPipelineTimer(const Design& design);

  StepTime step(std::span<const Chunk> batch) const;
  StepTime step(const Chunk& chunk) const { return step({&chunk, 1}); }
  double slowest_stage_ns(std::span<const Chunk> batch) const;

 private:
  std::vector<GpuTimer> stages_;
};

}  // namespace hardwire
