#include "sim/execute/operations.h"

#include <algorithm>
#include <atomic>

#include "models/numerics/attention.h"
#include "models/numerics/linear.h"
#include "models/numerics/vector_ops.h"

namespace hardwire {

Operations::Operations(const Design& design, const Rom& rom, int threads, InstructionSet set)
    : design_(design), rom_(rom), kernels_(kernels_for(set)), pool_(threads) {
  for (const double frequency : design.program.rope_frequencies) frequency_words_.push_back(frequency_word(frequency));
}

void Operations::run(const Instruction& instruction, Batch tokens) {
  if (instruction.opcode == Opcode::kAttention) {
    for (size_t first = 0, end = 1; first < tokens.size(); first = end++) {
      while (end < tokens.size() && continues(*tokens[end - 1], *tokens[end])) ++end;
      attend_together(instruction, tokens.subspan(first, end - first));
    }
    return;
  }
  if (instruction.opcode == Opcode::kLinear || instruction.opcode == Opcode::kHead) multiply(instruction, tokens);
  if (instruction.opcode == Opcode::kLinear) return;
  const int width = instruction.output < 0 ? 0 : design_.program.buffers[instruction.output].width;
  for_each(std::ssize(tokens), width, [&](int64_t token) { run_on_token(instruction, *tokens[token]); });
}

void Operations::run_on_token(const Instruction& instruction, TokenValues& token) {
  const auto input = [&](int index) -> std::span<const Wide> { return token.buffers[instruction.inputs[index]].wide; };
  if (instruction.opcode == Opcode::kSample) {
    token.sampled = sample(token.buffers[instruction.inputs[0]].candidates, token.sampling, token.position);
    return;
  }
  BufferValue& output = token.buffers[instruction.output];
  if (instruction.opcode == Opcode::kHead) {
    output.candidates = best_candidates(token.logits, design_.arch.sampler.candidates);
    return;
  }
  const Buffer& buffer = design_.program.buffers[instruction.output];
  std::vector<Wide> result(buffer.width);
  switch (instruction.opcode) {
    case Opcode::kEmbed: count(Saturations::kMatrix, embed(rom_.matrix(instruction.constant), token.id, result)); break;
    case Opcode::kNorm:
    case Opcode::kHeadNorm: count(Saturations::kNorm, norm(input(0), rom_.gain(instruction.constant), result)); break;
    case Opcode::kRope: count(Saturations::kRope, rope(input(0), frequency_words_, token.position, result)); break;
    case Opcode::kSwiglu: count(Saturations::kSwiglu, swiglu(input(0), input(1), result)); break;
    case Opcode::kAdd: count(Saturations::kAdd, add(input(0), input(1), result)); break;
    default: std::ranges::copy(input(0), result.begin());  // kQuantize
  }
  if (buffer.kind == Buffer::Kind::kWide) {
    output.wide = std::move(result);
  } else {
    output.blocks.resize(block_count(buffer.width));
    quantize(result, output.blocks);
  }
}

void Operations::multiply(const Instruction& instruction, Batch tokens) {
  const PackedMatrix& matrix = rom_.matrix(instruction.constant);
  const bool is_head = instruction.opcode == Opcode::kHead;
  const int rows = is_head ? design_.program.vocabulary : matrix.rows;
  std::vector<std::span<const Block>> inputs(tokens.size());
  std::vector<std::span<Wide>> outputs(tokens.size());
  for_each(std::ssize(tokens), rows, [&](int64_t i) {
    std::vector<Wide>& output = is_head ? tokens[i]->logits : tokens[i]->buffers[instruction.output].wide;
    output.resize(rows);
    inputs[i] = tokens[i]->buffers[instruction.inputs[0]].blocks;
    outputs[i] = output;
  });
  count(Saturations::kMatrix, linear(matrix, inputs, outputs, kernels_, pool_));
}

// Whether `later` is the same request's next position, and so cannot overwrite what `earlier` reads.
bool Operations::continues(const TokenValues& earlier, const TokenValues& later) const {
  return later.position == earlier.position + 1 && later.cache == earlier.cache &&
         std::equal(earlier.pages.begin(), earlier.pages.end(), later.pages.begin()) &&
         std::ranges::count(later.pages, later.pages.back()) == 1;
}

void Operations::attend_together(const Instruction& instruction, Batch tokens) {
  const int head_dim = design_.program.head_dim, width = design_.program.buffers[instruction.output].width;
  const int kv_heads = design_.kv.width / head_dim, shared_width = width / kv_heads;
  for (TokenValues* token : tokens) {
    token->cache->store(instruction.kv_layer, token->pages, token->position, token->buffers[instruction.inputs[1]].wide,
                        token->buffers[instruction.inputs[2]].wide);
    token->buffers[instruction.output].wide.resize(width);
  }
  // One KV head at a time, so that its keys and values stay in the processor's cache.
  const int64_t elements = int64_t{shared_width} * (1 + tokens.back()->position / KvTile::kSlots);
  for_each(kv_heads * std::ssize(tokens), elements, [&](int64_t item) {
    const int kv_head = static_cast<int>(item / std::ssize(tokens));
    TokenValues& token = *tokens[item % std::ssize(tokens)];
    const std::vector<KvRun> context = token.cache->context(instruction.kv_layer, kv_head, token.pages,
                                                            instruction.first_visible(token.position), token.position);
    const std::span<const Wide> query = token.buffers[instruction.inputs[0]].wide;
    const std::span<Wide> output = token.buffers[instruction.output].wide;
    for (int first = kv_head * shared_width; first < (kv_head + 1) * shared_width; first += head_dim) {
      const AttentionSaturations saturated = attend(query.subspan(first, head_dim), context, design_.arch.kv.bits,
                                                    output.subspan(first, head_dim), kernels_);
      count(Saturations::kScore, saturated.scores);
      count(Saturations::kAttention, saturated.outputs);
    }
  });
}

// Hands out items of about `elements` operations each, in shares that are worth another thread's attention.
void Operations::for_each(int64_t count, int64_t elements, const std::function<void(int64_t)>& body) {
  constexpr int64_t kElementsPerShare = 4096;
  const int64_t shares = std::min(count, 1 + count * elements / kElementsPerShare);
  pool_.parallel_for(shares, [&](int64_t share) {
    for (int64_t item = count * share / shares; item < count * (share + 1) / shares; ++item) body(item);
  });
}

void Operations::count(Saturations::Kind kind, int64_t saturated) {
  if (saturated != 0) std::atomic_ref(saturations_.counts[kind]) += saturated;
}

}  // namespace hardwire
