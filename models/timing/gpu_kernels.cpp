#include "models/timing/gpu_kernels.h"

#include <algorithm>
#include <set>
#include <span>
#include <vector>

#include "models/timing/latency.h"

namespace hardwire {
namespace {

using Kind = GpuKernel::Kind;

constexpr double kValueBytes = 2;  // Activations and partial sums are BF16.
constexpr double kStateBytes = 4;  // A recurrent state is FP32.

// FP8 and BF16 have no scale to speak of. Narrower formats have 8 bits for 32 weights, as MXFP4 has.
double bytes_per_weight(int bits) { return (bits + (bits < 8 ? 8.0 / 32 : 0)) / 8; }

// Weights that the tensor cores cannot take are widened to 16 bits on their way in.
double peak_tflops(const Architecture& arch, int bits) {
  const double native = bits <= 4 ? arch.gpu.fp4_tflops : bits <= 8 ? arch.gpu.fp8_tflops : 0;
  return native > 0 ? native : arch.gpu.bf16_tflops;
}

// Walks a stage in order, and keeps track of how much of each buffer one GPU holds.
class KernelLister {
 public:
  KernelLister(const Design& design, int stage)
      : arch_(design.arch), program_(design.program), instructions_(design.instructions_of(stage)) {
    for (const Buffer& buffer : program_.buffers) held_.push_back(buffer.width);
  }

  GpuKernels list() && {
    GpuKernels kernels;
    const Instruction* previous = nullptr;
    for (const Instruction& instruction : instructions_) {
      if (instruction.output >= 0) held_[instruction.output] = held_output(instruction);
      if (is_dropped(instruction, previous)) continue;
      GpuKernel kernel = kernel_of(instruction);
      kernel.is_launched = !is_fused(instruction, previous);
      kernel.only_to_sample = instruction.only_to_sample;
      kernel.by_user = by_user(instruction) && kernel.kind != Kind::kCollective;
      ++kernels[kernel];
      previous = &instruction;
    }
    return kernels;
  }

 private:
  bool by_user(const Instruction& instruction) const {
    return arch_.gpu.attention == AttentionSplit::kByUser && instruction.experts == 0;
  }
  Split split_of(const Instruction& instruction) const {
    return by_user(instruction) ? Split::kNone : instruction.split;
  }

  double held_output(const Instruction& instruction) const {
    const double width = program_.buffers[instruction.output].width;
    const Split split = split_of(instruction);
    if (split == Split::kOutputs) return instruction.share * instruction.output_runs();
    if (split != Split::kCopies || instruction.opcode == Opcode::kCombine) return width;
    return width / arch_.die.group;
  }

  // Rounding is part of the kernel before. GPUs that keep their own users exchange only what their experts need.
  bool is_dropped(const Instruction& instruction, const Instruction* previous) const {
    if (instruction.opcode == Opcode::kQuantize || instruction.opcode == Opcode::kExchange) return true;
    if (!crosses_links(instruction.opcode) || !by_user(instruction)) return false;
    return previous == nullptr || (previous->opcode != Opcode::kCombine && previous->opcode != Opcode::kAllToAll);
  }

  static bool is_fused(const Instruction& instruction, const Instruction* previous) {
    if (instruction.opcode == Opcode::kAdd) return true;
    if (previous == nullptr) return false;
    if (crosses_links(instruction.opcode)) return crosses_links(previous->opcode);
    const auto follows = [&](Opcode first, Opcode second) {
      return previous->opcode == first && instruction.opcode == second;
    };
    // A recurrent layer has one convolution, normalises its keys within the recurrence, and gates within its last norm.
    if (follows(Opcode::kConvolve, Opcode::kConvolve) || follows(Opcode::kConvolve, Opcode::kHeadNorm) ||
        follows(Opcode::kHeadNorm, Opcode::kSwiglu) || follows(Opcode::kSwiglu, Opcode::kHeadNorm))
      return true;
    return instruction.opcode == previous->opcode &&
           (instruction.unit == Unit::kVector || instruction.inputs == previous->inputs);
  }

  GpuKernel kernel_of(const Instruction& instruction) {
    if (crosses_links(instruction.opcode)) return collective(instruction);
    if (instruction.unit == Unit::kTiles) return matmul(instruction);
    GpuKernel kernel;
    if (instruction.state >= 0)
      kernel = program_.states[instruction.state].is_per_position() ? attention(instruction) : recurrence(instruction);
    kernel.cause = cause_of_work(instruction);
    for (const int input : instruction.inputs) kernel.token_bytes += kValueBytes * held_[input];
    if (instruction.output >= 0) kernel.token_bytes += kValueBytes * held_[instruction.output];
    if (instruction.opcode == Opcode::kEmbed) kernel.held_bytes = hold(instruction);
    return kernel;
  }

  // An all-reduce is a reduce-scatter and an all-gather, in each of which a GPU sends all but its own share.
  GpuKernel collective(const Instruction& instruction) const {
    const int phases = instruction.opcode == Opcode::kAllReduce ? 2 : 1;
    const double bytes = kValueBytes * program_.buffers[instruction.output].width;
    return {.kind = Kind::kCollective,
            .cause = kLinks,
            .token_bytes = phases * bytes * (1 - 1.0 / arch_.die.group),
            .phases = phases};
  }

  MatrixFormat held_matrix(const Instruction& instruction) const {
    return held_format(program_.matrices[instruction.constant].format(), instruction.opcode, split_of(instruction),
                       instruction.share);
  }

  // Nothing, if an earlier instruction has the same matrix.
  double hold(const Instruction& instruction) {
    if (!stored_.insert(instruction.constant).second) return 0;
    const MatrixFormat matrix = held_matrix(instruction);
    return bytes_per_weight(matrix.bits()) * matrix.rows * matrix.columns * matrix.copies;
  }

  GpuKernel matmul(const Instruction& instruction) {
    const MatrixFormat matrix = held_matrix(instruction);
    const double copies = instruction.experts > 0 ? 1 : matrix.copies;
    const double weights = copies * matrix.rows * matrix.columns;
    return {.kind = instruction.experts > 0 ? Kind::kExperts : Kind::kMatmul,
            .cause = cause_of_work(instruction),
            .held_bytes = hold(instruction),
            .weight_bytes = weights * bytes_per_weight(matrix.bits()),
            .token_bytes = kValueBytes * copies * (matrix.rows + matrix.columns),
            .token_flops = 2 * weights,
            .peak_tflops = peak_tflops(arch_, matrix.bits()),
            .experts = instruction.experts,
            .active_experts = instruction.active_experts,
            .routed = instruction.routed()};
  }

  // A prompt's chunk is scanned on the tensor cores. A convolution keeps its latest inputs as they came.
  GpuKernel recurrence(const Instruction& instruction) const {
    const State& state = program_.states[instruction.state];
    const double values = state.width * held_[instruction.output] / program_.buffers[instruction.output].width;
    return {.kind = Kind::kRecurrence,
            .token_flops = 2 * values * state_work(instruction.opcode).multiplies,
            .peak_tflops = arch_.gpu.bf16_tflops,
            .request_bytes = values * (state.kind == State::Kind::kRecurrent ? kStateBytes : kValueBytes)};
  }

  GpuKernel attention(const Instruction& instruction) const {
    GpuKernel kernel{.kind = Kind::kAttention, .peak_tflops = arch_.gpu.bf16_tflops, .span = span_of(instruction)};
    const auto width = [&](int input) { return held_[instruction.inputs[input]]; };
    const State& state = program_.states[instruction.state];
    if (state.kind == State::Kind::kKeyValue) {
      kernel.position_bytes = 2 * width(1) * arch_.kv.bits / 8;
      kernel.prompt_pair_flops = kernel.decode_pair_flops = 4 * width(0);
      return kernel;
    }
    if (instruction.opcode == Opcode::kSelectPositions) {  // An indexer works in FP8, whatever the cache.
      constexpr int kIndexerBits = 8;
      kernel.position_bytes = state.width * std::min(arch_.kv.bits, kIndexerBits) / 8.0;
      kernel.prompt_pair_flops = kernel.decode_pair_flops = 2 * width(0);
      kernel.peak_tflops = peak_tflops(arch_, kIndexerBits);
      return kernel;
    }
    kernel.position_bytes = state.width * arch_.kv.bits / 8.0;
    kernel.decode_pair_flops = 2 * (2 * width(0) + width(1));
    kernel.prompt_pair_flops = 2 * (2 * expanded_width(instruction, width(0)) + width(1));
    return kernel;
  }

  // Decode attends in the latent space. A prompt expands the latent instead, to the narrower heads that the matrix
  // before the attention takes.
  double expanded_width(const Instruction& latent_attention, double latent_width) const {
    for (const Instruction* before = &latent_attention; before != instructions_.data();) {
      if ((--before)->output != latent_attention.inputs[0]) continue;
      return before->opcode == Opcode::kLinear ? std::min(latent_width, held_heads_width(*before)) : latent_width;
    }
    return latent_width;
  }

  double held_heads_width(const Instruction& linear) const {
    const MatrixFormat matrix = held_matrix(linear);
    return static_cast<double>(matrix.columns) * matrix.copies;
  }

  const Architecture& arch_;
  const Program& program_;
  std::span<const Instruction> instructions_;
  std::vector<double> held_;  // By buffer, in values.
  std::set<int> stored_;
};

}  // namespace

GpuKernels gpu_kernels(const Design& design, int stage) { return KernelLister(design, stage).list(); }

}  // namespace hardwire
