#include "models/timing/gpu_timer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/timing/die_grid.h"

namespace hardwire {
namespace {

using Kind = GpuKernel::Kind;

// A sum over a batch, and the part of it that falls to the busiest GPU if each request stays on one GPU.
class BatchSum {
 public:
  explicit BatchSum(int gpus) : gpus_(gpus) {}

  void add(double each, double requests) {
    total_ += each * requests;
    largest_ = std::max(largest_, each * std::min(requests, 1.0));
  }
  double of(bool by_user) const { return by_user ? std::max(total_ / gpus_, largest_) : total_; }

 private:
  int gpus_;
  double total_ = 0, largest_ = 0;
};

// A sparse prompt either gathers its positions in the latent space, or expands them all and masks: whichever is less.
double prompt_flops(const GpuKernel& kernel, const Chunk& chunk) {
  const double pairs = kernel.span.pairs(chunk.position, chunk.tokens);
  if (kernel.span.top_positions == 0) return pairs * kernel.prompt_pair_flops;
  return std::min(pairs * kernel.decode_pair_flops,
                  AttentionSpan().pairs(chunk.position, chunk.tokens) * kernel.prompt_pair_flops);
}

// What the busiest of `gpus` gets of a count that is near Poisson: the expected largest of as many normal draws.
double busiest(double mean, double variance, int gpus) { return mean + std::sqrt(2 * std::log(gpus) * variance); }

double phase_ns(const Architecture& arch) {
  const DieGrid grid(arch.link.topology, arch.die.group, arch.die.group);
  return grid.hops(0, arch.die.group - 1) * arch.link.latency_ns + (grid.has_switch() ? arch.link.switch_ns : 0);
}

}  // namespace

double StepTime::ns() const { return std::reduce(by_cause_ns.begin(), by_cause_ns.end()); }

StepTime& StepTime::add(const StepTime& more, double times) {
  for (int cause = 0; cause < kCauseCount; ++cause) by_cause_ns[cause] += times * more.by_cause_ns[cause];
  streaming_ns += times * more.streaming_ns;
  computing_ns += times * more.computing_ns;
  working_ns += times * more.working_ns;
  sending_ns += times * more.sending_ns;
  link_bytes += times * more.link_bytes;
  return *this;
}

struct GpuTimer::Work {
  double bytes = 0, flops = 0;
};

GpuTimer::GpuTimer(const Design& design, int stage)
    : arch_(design.arch), is_first_(stage == 0), kernels_(gpu_kernels(design, stage)), phase_ns_(phase_ns(arch_)) {}

// Attention is tiled: a chunk reads the positions that it sees once, however many tokens it has.
GpuTimer::Work GpuTimer::attention_work(const GpuKernel& kernel, std::span<const Chunk> batch, bool decodes) const {
  BatchSum positions(arch_.die.group), flops(arch_.die.group);
  for (const Chunk& chunk : batch) {
    if (chunk.is_decode() != decodes) continue;
    if (decodes) {
      const double read = kernel.span.pairs(chunk.position - (chunk.spread - 1) / 2, chunk.spread) / chunk.spread;
      positions.add(read, chunk.requests);
      flops.add(read * kernel.decode_pair_flops, chunk.requests);
    } else {
      positions.add(kernel.span.positions(chunk.position, chunk.tokens), chunk.requests);
      flops.add(prompt_flops(kernel, chunk), chunk.requests);
    }
  }
  return {positions.of(kernel.by_user) * kernel.position_bytes, flops.of(kernel.by_user)};
}

// An expert streams in once if any token chose it. Expert n lies on GPU n % gpus, so skew loads the first GPU most.
GpuTimer::Work GpuTimer::expert_work(const GpuKernel& kernel, double tokens) const {
  const int gpus = kernel.routed ? arch_.die.group : 1;
  double runs = 0, used = 0, used_variance = 0, held = 0;
  const auto add_experts = [&](double count, double share) {
    const double chance = std::min(kernel.active_experts * share, 1.0);
    const double unused = std::pow(1 - chance, tokens);
    held += count;
    runs += count * chance * tokens;
    used += count * (1 - unused);
    used_variance += count * unused * (1 - unused);
  };
  if (const double skew = arch_.routing.skew; skew == 0) {
    add_experts(std::ceil(static_cast<double>(kernel.experts) / gpus), 1.0 / kernel.experts);
  } else {
    double sum = 0;
    for (int expert = 1; expert <= kernel.experts; ++expert) sum += std::pow(expert, -skew);
    for (int expert = 1; expert <= kernel.experts; expert += gpus) add_experts(1, std::pow(expert, -skew) / sum);
  }
  // Under heavy skew a token's later choices fall to the rare experts, which their shares alone would leave unused.
  const double all_runs = tokens * kernel.active_experts;
  runs = std::clamp(busiest(runs, runs * (1 - 1.0 / gpus), gpus), all_runs / gpus, all_runs);
  used = std::min({std::max(busiest(used, used_variance, gpus), runs / std::max(tokens, 1.0)), held, runs});
  return {used * kernel.weight_bytes + runs * kernel.token_bytes, runs * kernel.token_flops};
}

StepTime GpuTimer::run(std::span<const Chunk> batch, bool with_prompts) const {
  const int gpus = arch_.die.group;
  BatchSum tokens(gpus), samples(gpus), requests(gpus);
  for (const Chunk& chunk : batch) {
    if (!with_prompts && !chunk.is_decode()) continue;
    tokens.add(chunk.tokens, chunk.requests);
    samples.add(chunk.samples ? 1 : 0, chunk.requests);
    requests.add(1, chunk.requests);
  }

  StepTime time;
  // A GPU's stages divide its rates. A GB/s is a byte a nanosecond, and a TFLOP/s a thousand operations.
  const double bytes_per_ns = arch_.hbm.gbytes_per_s * arch_.hbm.sustained_share / arch_.fabric.stages;
  for (const auto& entry : kernels_) {
    const GpuKernel& kernel = entry.first;
    const double count = entry.second, rows = (kernel.only_to_sample ? samples : tokens).of(kernel.by_user);
    if (rows == 0) continue;
    if (kernel.is_launched) time.by_cause_ns[kPipelines] += count * arch_.hbm.launch_ns;
    const auto roofline = [&](const Work& work, double tensor_share) {
      const double streaming_ns = count * work.bytes / bytes_per_ns;
      const double computing_ns =
          work.flops == 0 ? 0 : count * work.flops * arch_.fabric.stages / (1e3 * kernel.peak_tflops * tensor_share);
      const double ns = std::max(streaming_ns, computing_ns);
      time.by_cause_ns[kernel.weight_bytes > 0 && streaming_ns > computing_ns ? kHbm : kernel.cause] += ns;
      time.streaming_ns += streaming_ns;
      time.computing_ns += computing_ns;
      time.working_ns += ns;
    };
    const Work on_rows{kernel.weight_bytes + rows * kernel.token_bytes, rows * kernel.token_flops};
    switch (kernel.kind) {
      case Kind::kVector:
      case Kind::kMatmul: roofline(on_rows, arch_.gpu.matmul_share); break;
      case Kind::kExperts: roofline(expert_work(kernel, rows), arch_.gpu.expert_share); break;
      case Kind::kAttention:
        roofline(on_rows, arch_.gpu.attention_share);
        roofline(attention_work(kernel, batch, true), arch_.gpu.attention_share);
        if (with_prompts) roofline(attention_work(kernel, batch, false), arch_.gpu.attention_share);
        break;
      case Kind::kRecurrence:
        roofline({on_rows.bytes + 2 * requests.of(kernel.by_user) * kernel.request_bytes, on_rows.flops},
                 arch_.gpu.attention_share);
        break;
      case Kind::kCollective:
        time.link_bytes += count * on_rows.bytes;
        time.sending_ns +=
            count * (kernel.phases * phase_ns_ + on_rows.bytes / (arch_.link.gbytes_per_s * arch_.gpu.link_share));
        break;
    }
  }
  time.by_cause_ns[kLinks] = time.sending_ns;

  // The engine handles each request once, and again at each level of the tree that tells the group's GPUs.
  const bool by_user = arch_.gpu.attention == AttentionSplit::kByUser;
  const double passes = by_user ? 1 : 1 + std::log2(gpus);
  if (is_first_) time.by_cause_ns[kHost] = passes * requests.of(by_user) * arch_.gpu.user_ns;
  return time;
}

StepTime GpuTimer::step(std::span<const Chunk> batch) const {
  StepTime time = run(batch, /*with_prompts=*/true);
  const auto decodes = std::ranges::count_if(batch, &Chunk::is_decode);
  if (decodes == 0 || decodes == std::ssize(batch)) return time;
  const double whole_ns = time.ns();
  time.by_cause_ns = run(batch, /*with_prompts=*/false).by_cause_ns;
  time.by_cause_ns[kOtherTokens] = whole_ns - time.ns();
  return time;
}

GpuPipelineTimer::GpuPipelineTimer(const Design& design) {
  stages_.reserve(design.stages.size());
  for (int stage = 0; stage < std::ssize(design.stages); ++stage) stages_.emplace_back(design, stage);
}

StepTime GpuPipelineTimer::step(std::span<const Chunk> batch) const {
  StepTime time;
  for (const GpuTimer& stage : stages_) time.add(stage.step(batch));
  return time;
}

double GpuPipelineTimer::slowest_stage_ns(std::span<const Chunk> batch) const {
  double ns = 0;
  for (const GpuTimer& stage : stages_) ns = std::max(ns, stage.step(batch).ns());
  return ns;
}

}  // namespace hardwire
