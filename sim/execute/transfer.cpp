#include "sim/execute/transfer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>
#include <utility>

#include "sim/execute/operations.h"

namespace hardwire {
namespace {

using Words = std::vector<int64_t>;

bool is_candidates(const Design& design, int buffer) {
  return design.program.buffers[buffer].kind == Buffer::Kind::kCandidates;
}

bool adds_up(const Instruction& instruction) {
  return instruction.opcode == Opcode::kAllReduce || instruction.opcode == Opcode::kAllToAll;
}

// A block is its mantissas, eight to a word, and then its exponent.
using Mantissas = std::array<int64_t, kBlockSize / 8>;

// Visits the blocks that an all-gather joins, die by die. A die has made a share of each expert's run of them.
template <typename Visit>
void for_each_share(const Design& design, const Instruction& gather, std::span<Block> blocks, const Visit& visit) {
  const Instruction& writer = *(&gather - 1);
  const size_t run = blocks.size() / writer.output_runs(), share = block_count(writer.share);
  for (int die = 0; die < design.arch.die.group; ++die) {
    for (size_t index = 0; index < blocks.size(); ++index) {
      if (index % run / share == static_cast<size_t>(die)) visit(die, blocks[index]);
    }
  }
}

std::vector<Words> take_blocks(const Design& design, const Instruction& gather, std::span<Block> blocks) {
  std::vector<Words> parts(design.arch.die.group);
  for_each_share(design, gather, blocks, [&](int die, Block& block) {
    for (const int64_t word : std::bit_cast<Mantissas>(block.values)) parts[die].push_back(word);
    parts[die].push_back(std::exchange(block, {}).exponent);
  });
  return parts;
}

void give_blocks(const Design& design, const Instruction& gather, std::span<Block> blocks,
                 std::span<const int64_t> words) {
  auto next = words.begin();
  for_each_share(design, gather, blocks, [&](int /*die*/, Block& block) {
    Mantissas mantissas;
    for (int64_t& word : mantissas) word = *next++;
    block = {std::bit_cast<decltype(block.values)>(mantissas), static_cast<int>(*next++)};
  });
}

// The instruction before an all-gather says how much of the vector each die made. An all-to-all leaves equal shares.
std::vector<Words> take_shares(const Design& design, const Instruction& gather, TokenValues& token) {
  const bool of_logits = is_candidates(design, gather.inputs[0]);
  BufferValue& input = token.buffers[gather.inputs[0]];
  if (!input.blocks.empty()) return take_blocks(design, gather, input.blocks);
  std::span<const Wide> rest = of_logits ? token.logits : input.wide;
  const Instruction& writer = *(&gather - 1);
  const int64_t most = adds_up(writer) ? ceil_div(std::ssize(rest), design.arch.die.group) : writer.share;
  std::vector<Words> parts(design.arch.die.group);
  for (int first = 0; Words & part : parts) {
    const std::span<const Wide> share = rest.first(std::min<size_t>(most, rest.size()));
    if (!of_logits) {
      part.assign(share.begin(), share.end());
    } else if (!share.empty()) {
      for (const Candidate& best : best_candidates(share, design.arch.sampler.candidates))
        part.insert(part.end(), {best.logit, first + best.id});
    }
    first += static_cast<int>(share.size());
    rest = rest.subspan(share.size());
  }
  input.wide.clear();
  input.candidates.clear();
  return parts;
}

std::vector<Candidate> merge_candidates(std::span<const int64_t> words, size_t count) {
  std::vector<Candidate> all(words.size() / 2);
  for (size_t i = 0; i < all.size(); ++i) all[i] = {.logit = words[2 * i], .id = static_cast<int>(words[2 * i + 1])};
  std::ranges::sort(all, {}, [](const Candidate& candidate) { return std::tuple(-candidate.logit, candidate.id); });
  all.resize(std::min(all.size(), count));
  return all;
}

}  // namespace

std::vector<Words> take_inputs(const Design& design, const Instruction& instruction, TokenValues& token) {
  if (adds_up(instruction)) return std::exchange(token.buffers[instruction.inputs[0]].sums, {});
  if (instruction.opcode == Opcode::kAllGather) return take_shares(design, instruction, token);
  Words words;
  for (const int input : instruction.inputs) {
    const std::vector<Wide> values = std::exchange(token.buffers[input].wide, {});
    words.insert(words.end(), values.begin(), values.end());
  }
  return {words};
}

const std::vector<Words>& sums_before(const Instruction& all_reduce, const TokenValues& token) {
  return token.buffers[all_reduce.inputs[0]].sums;
}

void give_inputs(const Design& design, const Instruction& instruction, TokenValues& token,
                 std::span<const int64_t> words) {
  for (const int input : instruction.inputs) {
    BufferValue& buffer = token.buffers[input];
    if (is_candidates(design, input)) {
      buffer.candidates = merge_candidates(words, design.arch.sampler.candidates);
      return;
    }
    if (!buffer.blocks.empty()) return give_blocks(design, instruction, buffer.blocks, words);
    const std::span<const int64_t> own = words.first(design.program.buffers[input].width);
    words = words.subspan(own.size());
    if (adds_up(instruction)) {
      buffer.sums = {Words(own.begin(), own.end())};
    } else {
      buffer.wide.assign(own.begin(), own.end());
    }
  }
}

}  // namespace hardwire
