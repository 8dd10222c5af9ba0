// The operations that keep a state from token to token, for which the order of the tokens matters.
#include <algorithm>
#include <iterator>

#include "models/numerics/attention.h"
#include "models/numerics/recurrence.h"
#include "sim/execute/operations.h"

namespace hardwire {
namespace {

// One of `parts` equal parts of an input.
std::span<const Wide> input_of(const Instruction& instruction, const TokenValues& token, int input, size_t part = 0,
                               size_t parts = 1) {
  const std::span<const Wide> whole = token.buffers[instruction.inputs[input]].wide;
  return whole.subspan(whole.size() / parts * part, whole.size() / parts);
}

std::vector<Wide> joined(std::span<const Wide> first, std::span<const Wide> second) {
  std::vector<Wide> both(first.begin(), first.end());
  both.insert(both.end(), second.begin(), second.end());
  return both;
}

}  // namespace

// A page or a slot may pass to another request within a batch, and a ring wraps around. So tokens go together only
// while each is the same request's next position, and cannot overwrite what an earlier one reads.
void Operations::attend_in_order(const Instruction& instruction, Batch tokens) {
  const auto continues = [](const TokenValues& earlier, const TokenValues& later) {
    return later.position == earlier.position + 1 && later.cache == earlier.cache && later.slot == earlier.slot &&
           std::equal(earlier.pages.begin(), earlier.pages.end(), later.pages.begin()) &&
           std::ranges::count(later.pages, later.pages.back()) == 1;
  };
  for (size_t first = 0, end = 1; first < tokens.size(); first = end++) {
    const size_t limit = std::min(tokens.size(), first + tokens[first]->cache->positions_at_once(instruction.state));
    while (end < limit && continues(*tokens[end - 1], *tokens[end])) ++end;
    const Batch together = tokens.subspan(first, end - first);
    instruction.opcode == Opcode::kAttention ? attend_together(instruction, together)
                                             : attend_to_latents(instruction, together);
  }
}

void Operations::attend_together(const Instruction& instruction, Batch tokens) {
  const int head_dim = instruction.head_dim, width = design_.program.buffers[instruction.output].width;
  const int kv_heads = design_.program.states[instruction.state].width / head_dim, shared_width = width / kv_heads;
  const auto offsets = instruction.centers ? rom_.gain(instruction.constant).factors : std::span<const Factor>();
  for (TokenValues* token : tokens) {
    const std::span<const Wide> given = token->buffers[instruction.inputs[1]].wide;
    std::vector<Wide> key(given.begin(), given.end());
    if (instruction.rotates) count(Saturations::kAttention, rotate_keys(key, head_dim, offsets));
    token->cache->store(instruction.state, {token->pages, token->slot}, token->position, key,
                        token->buffers[instruction.inputs[2]].wide);
  }
  // One KV head at a time, so that its keys and values stay in the processor's cache.
  const int64_t elements = int64_t{shared_width} * (1 + tokens.back()->position / KvTile::kSlots);
  for_each(kv_heads * std::ssize(tokens), elements, [&](int64_t item) {
    const int kv_head = static_cast<int>(item / std::ssize(tokens));
    TokenValues& token = *tokens[item % std::ssize(tokens)];
    const std::vector<KvRun> context = token.cache->context(instruction.state, kv_head, {token.pages, token.slot},
                                                            instruction.first_visible(token.position), token.position);
    const std::span<const Wide> query = token.buffers[instruction.inputs[0]].wide;
    const std::span<Wide> output = token.buffers[instruction.output].wide;
    std::vector<Wide> head(head_dim);
    SoftmaxOptions options;
    if (instruction.limit > 0) options.cap.emplace(instruction.limit, kScoreFractionBits);
    for (int first = kv_head * shared_width; first < (kv_head + 1) * shared_width; first += head_dim) {
      if (instruction.has_sinks()) options.sink = rom_.gain(instruction.constant).factors[first / head_dim];
      std::ranges::copy(query.subspan(first, head_dim), head.begin());
      if (instruction.rotates) count(Saturations::kAttention, rotate_queries(head, head_dim));
      const AttentionSaturations saturated =
          attend(head, context, design_.arch.kv.bits, output.subspan(first, head_dim), kernels_, options);
      count(Saturations::kScore, saturated.scores);
      count(Saturations::kAttention, saturated.outputs);
    }
  });
}

// The latent and the rotated key are cached as one head, which is its own value.
void Operations::attend_to_latents(const Instruction& instruction, Batch tokens) {
  const Program& program = design_.program;
  const int rank = program.buffers[instruction.inputs[2]].width,
            heads = program.buffers[instruction.output].width / rank;
  for (TokenValues* token : tokens) {
    const std::vector<Wide> key = joined(input_of(instruction, *token, 2), input_of(instruction, *token, 3));
    token->cache->store(instruction.state, {token->pages, token->slot}, token->position, key, key);
  }
  const int64_t elements = int64_t{rank} * (1 + tokens.back()->position / KvTile::kSlots);
  for_each(heads * std::ssize(tokens), elements, [&](int64_t item) {
    TokenValues& token = *tokens[item / heads];
    const auto head = static_cast<size_t>(item % heads);
    const AttentionSaturations saturated = attend(
        joined(input_of(instruction, token, 0, head, heads), input_of(instruction, token, 1, head, heads)),
        token.cache->context(instruction.state, 0, {token.pages, token.slot}, instruction.first_visible(token.position),
                             token.position),
        design_.arch.kv.bits, std::span(token.buffers[instruction.output].wide).subspan(head * rank, rank), kernels_);
    count(Saturations::kScore, saturated.scores);
    count(Saturations::kAttention, saturated.outputs);
  });
}

void Operations::convolve_in_order(const Instruction& instruction, Batch tokens) {
  for (TokenValues* token : tokens) {
    const std::span<int64_t> recent =
        token->cache->slot_state(instruction.state, token->slot, design_.program.states[instruction.state].width);
    if (token->position == 0) std::ranges::fill(recent, 0);
    count(Saturations::kState, convolve(input_of(instruction, *token, 0), rom_.gain(instruction.constant).factors,
                                        recent, token->buffers[instruction.output].wide));
  }
}

// Each head has a part of the state to itself, so threads share out the heads.
void Operations::recur_in_order(const Instruction& instruction, Batch tokens) {
  const Program& program = design_.program;
  const std::vector<Factor>& rates = rom_.gain(instruction.constant).factors;
  const size_t heads = rates.size(), key_heads = program.buffers[instruction.inputs[1]].width / instruction.head_dim;
  const size_t size = program.states[instruction.state].width / heads, columns = size / instruction.head_dim;
  std::vector<std::span<int64_t>> states;
  for (TokenValues* token : tokens)
    states.push_back(token->cache->slot_state(instruction.state, token->slot, size * heads));
  for_each(std::ssize(rates), static_cast<int64_t>(size * tokens.size()), [&](int64_t head) {
    const size_t key_head = head / (heads / key_heads);
    for (size_t index = 0; index < tokens.size(); ++index) {
      TokenValues& token = *tokens[index];
      const std::span<int64_t> state = states[index].subspan(head * size, size);
      if (token.position == 0) std::ranges::fill(state, 0);
      const DeltaHead given{.query = input_of(instruction, token, 0, key_head, key_heads),
                            .key = input_of(instruction, token, 1, key_head, key_heads),
                            .value = input_of(instruction, token, 2, head, heads),
                            .step = input_of(instruction, token, 3)[head],
                            .strength = input_of(instruction, token, 4)[head],
                            .rate = rates[head]};
      const std::span<Wide> output = token.buffers[instruction.output].wide;
      count(Saturations::kState, gated_delta(given, state, output.subspan(head * columns, columns)));
    }
  });
}

}  // namespace hardwire
