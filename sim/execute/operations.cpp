#include "sim/execute/operations.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "models/numerics/experts.h"
#include "models/numerics/linear.h"
#include "models/numerics/vector_ops.h"

namespace hardwire {

Operations::Operations(const Design& design, const Rom& rom, int threads, InstructionSet set)
    : design_(design), rom_(rom), kernels_(kernels_for(set)), pool_(threads), block_runs_(design.program.block_runs()) {
  for (const RopeTable& table : design.program.rope_tables) {
    std::ranges::transform(table.frequencies, std::back_inserter(frequency_words_.emplace_back()), frequency_word);
  }
}

void Operations::run(const Instruction& instruction, Batch tokens) {
  const auto input = [&](const TokenValues& token, int index) -> std::span<const Wide> {
    return token.buffers[instruction.inputs[index]].wide;
  };
  // `operation` writes a token's wide result, and returns how many values saturated.
  const auto on_vector_unit = [&](Saturations::Kind kind, const auto& operation) {
    run_vector_unit(instruction, tokens,
                    [&](const TokenValues& token, std::span<Wide> result) { count(kind, operation(token, result)); });
  };
  switch (instruction.opcode) {
    case Opcode::kEmbed:
      return on_vector_unit(Saturations::kMatrix, [&](const auto& token, auto result) {
        return embed(rom_.matrix(instruction.constant), token.id, result);
      });
    case Opcode::kNorm:
    case Opcode::kHeadNorm:
      return on_vector_unit(Saturations::kNorm, [&](const auto& token, auto result) {
        return norm(input(token, 0), rom_.gain(instruction.constant), result);
      });
    case Opcode::kRope:
      return on_vector_unit(Saturations::kRope, [&](const auto& token, auto result) {
        return rope(input(token, 0), frequency_words_[instruction.constant], token.position, result);
      });
    case Opcode::kSwiglu:
      return on_vector_unit(Saturations::kSwiglu, [&](const auto& token, auto result) {
        return swiglu(input(token, 0), input(token, 1), result);
      });
    case Opcode::kGeglu:
      return on_vector_unit(Saturations::kSwiglu, [&](const auto& token, auto result) {
        return geglu(input(token, 0), input(token, 1), result);
      });
    case Opcode::kClampedSwiglu:
      return on_vector_unit(Saturations::kSwiglu, [&](const auto& token, auto result) {
        return clamped_swiglu(input(token, 0), input(token, 1), instruction.limit, result);
      });
    case Opcode::kGlu:
      return run_vector_unit(instruction, tokens, [&](const TokenValues& token, std::span<Wide> result) {
        glu(input(token, 0), input(token, 1), result);
      });
    case Opcode::kAdd:
      return on_vector_unit(Saturations::kAdd, [&](const auto& token, auto result) {
        return add(input(token, 0), input(token, 1), result);
      });
    case Opcode::kQuantize:
      return run_vector_unit(instruction, tokens, [&](const TokenValues& token, std::span<Wide> result) {
        std::ranges::copy(input(token, 0), result.begin());
      });
    case Opcode::kLinear:
      if (instruction.split == Split::kInputs) {
        multiply_in_shares(instruction, tokens);
      } else {
        allocate_outputs(instruction, tokens);
        design_.program.matrices[instruction.constant].copies > 1 ? multiply_copies(instruction, tokens)
                                                                  : multiply(instruction, tokens);
      }
      return adapt(instruction, tokens);
    case Opcode::kAttention:
    case Opcode::kLatentAttention: allocate_outputs(instruction, tokens); return attend_in_order(instruction, tokens);
    case Opcode::kConvolve: allocate_outputs(instruction, tokens); return convolve_in_order(instruction, tokens);
    case Opcode::kGatedDelta: allocate_outputs(instruction, tokens); return recur_in_order(instruction, tokens);
    case Opcode::kHead: return run_head(instruction, tokens);
    case Opcode::kRoute:
      for (TokenValues* token : tokens) route(instruction, *token);
      return;
    case Opcode::kCombine:
      for (TokenValues* token : tokens) combine(instruction, *token);
      return;
    case Opcode::kSample:
      for (TokenValues* token : tokens) draw(instruction, *token);
      return;
    case Opcode::kAllReduce:
    case Opcode::kAllGather:
    case Opcode::kAllToAll:
    case Opcode::kExchange:
      for (TokenValues* token : tokens) cross(instruction, *token);
      return;
    case Opcode::kSquaredRelu:
    case Opcode::kStateSpace:
    case Opcode::kSelectPositions: throw std::logic_error(instruction.name + " can only be timed");
  }
}

void Operations::release(BufferValue& buffer) {
  if (!buffer.wide.empty()) spare_[buffer.wide.size()].push_back(std::move(buffer.wide));
  buffer = {};
}

std::vector<Wide> Operations::allocate(int width) {
  std::vector<std::vector<Wide>>& spare = spare_[width];
  if (spare.empty()) return std::vector<Wide>(width);
  std::vector<Wide> values = std::move(spare.back());
  spare.pop_back();
  return values;
}

void Operations::allocate_outputs(const Instruction& instruction, Batch tokens) {
  for (TokenValues* token : tokens)
    token->buffers[instruction.output].wide = allocate(design_.program.buffers[instruction.output].width);
}

void Operations::run_vector_unit(const Instruction& instruction, Batch tokens, const VectorOperation& operation) {
  const Buffer& buffer = design_.program.buffers[instruction.output];
  const bool to_blocks = buffer.kind == Buffer::Kind::kBlocks;
  allocate_outputs(instruction, tokens);
  for_each(std::ssize(tokens), buffer.width, [&](int64_t i) {
    BufferValue& output = tokens[i]->buffers[instruction.output];
    operation(*tokens[i], output.wide);
    if (!to_blocks) return;
    const size_t run = block_runs_[&instruction - design_.program.instructions.data()];
    const size_t runs = output.wide.size() / run, blocks = block_count(static_cast<int>(run));
    output.blocks.resize(runs * blocks);
    for (size_t part = 0; part < runs; ++part)
      quantize(std::span(output.wide).subspan(part * run, run),
               std::span(output.blocks).subspan(part * blocks, blocks));
  });
  if (!to_blocks) return;
  for (TokenValues* token : tokens)
    spare_[buffer.width].push_back(std::exchange(token->buffers[instruction.output].wide, {}));
}

void Operations::run_head(const Instruction& instruction, Batch tokens) {
  for (TokenValues* token : tokens) token->logits.resize(design_.program.vocabulary);
  multiply(instruction, tokens);
  for_each(std::ssize(tokens), design_.program.vocabulary, [&](int64_t i) {
    tokens[i]->buffers[instruction.output].candidates =
        best_candidates(tokens[i]->logits, design_.arch.sampler.candidates);
  });
}

void Operations::multiply(const Instruction& instruction, Batch tokens) {
  std::vector<std::span<const Block>> inputs;
  std::vector<std::span<Wide>> outputs;
  for (TokenValues* token : tokens) {
    inputs.emplace_back(token->buffers[instruction.inputs[0]].blocks);
    outputs.emplace_back(instruction.opcode == Opcode::kHead ? token->logits : token->buffers[instruction.output].wide);
  }
  count(Saturations::kMatrix, linear(rom_.matrix(instruction.constant), inputs, outputs, kernels_, pool_));
}

void Operations::adapt(const Instruction& instruction, Batch tokens) {
  if (!design_.arch.has_lora()) return;
  const Matrix& matrix = design_.program.matrices[instruction.constant];
  for_each(std::ssize(tokens), int64_t{design_.arch.lora.rank} * (matrix.rows + matrix.columns), [&](int64_t i) {
    TokenValues& token = *tokens[i];
    if (!token.adapter || !token.adapter->contains(instruction.constant)) return;
    BufferValue& output = token.buffers[instruction.output];
    output.update = &token.adapter->at(instruction.constant);
    count(Saturations::kMatrix, output.update->project(token.buffers[instruction.inputs[0]].blocks, output.projection));
    if (output.summed == nullptr) count(Saturations::kMatrix, output.update->add_to(output.projection, output.wide));
  });
}

// Each copy runs once, on all the tokens that use it.
void Operations::multiply_copies(const Instruction& instruction, Batch tokens) {
  const Matrix& matrix = design_.program.matrices[instruction.constant];
  const size_t blocks = block_count(matrix.columns), rows = matrix.rows;
  std::vector<std::vector<std::span<const Block>>> inputs(matrix.copies);
  std::vector<std::vector<std::span<Wide>>> outputs(matrix.copies);
  for (TokenValues* token : tokens) {
    const std::span<const Block> input = token->buffers[instruction.inputs[0]].blocks;
    for (int place = 0; place < matrix.active; ++place) {
      const int copy = instruction.experts > 0 ? token->experts.at(place) : place;
      inputs[copy].push_back(input.size() == blocks ? input : input.subspan(place * blocks, blocks));
      outputs[copy].push_back(std::span(token->buffers[instruction.output].wide).subspan(place * rows, rows));
    }
  }
  for (int copy = 0; copy < matrix.copies; ++copy) {
    count(Saturations::kMatrix,
          linear(rom_.matrix(instruction.constant, copy), inputs[copy], outputs[copy], kernels_, pool_));
  }
}

void Operations::route(const Instruction& instruction, TokenValues& token) const {
  std::span<const Factor> bias;
  if (instruction.constant >= 0) bias = rom_.gain(instruction.constant).factors;
  token.experts =
      choose_experts(token.buffers[instruction.inputs[1]].wide, bias, instruction.router, instruction.active_experts);
  token.buffers[instruction.output].blocks = token.buffers[instruction.inputs[0]].blocks;
}

// Where each die holds whole experts, it sums its own. The shared experts' output is whole, so one die adds it.
void Operations::combine(const Instruction& instruction, TokenValues& token) {
  const auto input = [&](int index) -> std::span<const Wide> { return token.buffers[instruction.inputs[index]].wide; };
  const int width = design_.program.buffers[instruction.output].width;
  std::vector sums(instruction.routed() ? design_.arch.die.group : 1, std::vector<int64_t>(width));
  if (instruction.inputs.size() > 2) std::ranges::copy(input(2), sums.front().begin());
  const std::vector<int> weights = expert_weights(input(1), token.experts, instruction.router);
  for (size_t place = 0; place < weights.size(); ++place)
    add_expert(input(0).subspan(place * width, width), weights[place], sums[token.experts[place] % sums.size()]);
  BufferValue& output = token.buffers[instruction.output];
  if (instruction.routed()) {
    output = {.sums = std::move(sums)};
    return;
  }
  output.wide = allocate(width);
  count(Saturations::kCombine, saturate_sums(sums.front(), output.wide));
}

// A soft cap keeps the logits' order, so the chip caps only the candidates. The other logits are for the host.
void Operations::draw(const Instruction& instruction, TokenValues& token) const {
  std::vector<Candidate> candidates = token.buffers[instruction.inputs[0]].candidates;
  if (instruction.limit > 0) {
    const SoftCap cap(instruction.limit, kWideFractionBits);
    for (Candidate& candidate : candidates) candidate.logit = cap(candidate.logit);
    std::ranges::transform(token.logits, token.logits.begin(), cap);
  }
  token.sampled = sample(candidates, token.sampling, token.position);
}

void Operations::multiply_in_shares(const Instruction& instruction, Batch tokens) {
  const PackedMatrix& matrix = rom_.matrix(instruction.constant);
  const int dies = design_.arch.die.group, blocks = block_count(instruction.share);
  for (TokenValues* token : tokens)
    token->buffers[instruction.output] = {.sums = std::vector<std::vector<int64_t>>(dies), .summed = &matrix};
  for_each(dies * std::ssize(tokens), int64_t{matrix.rows} * block_count(matrix.columns), [&](int64_t item) {
    std::vector<BufferValue>& buffers = tokens[item / dies]->buffers;
    const auto die = static_cast<int>(item % dies);
    buffers[instruction.output].sums[die] =
        partial_sums(matrix, buffers[instruction.inputs[0]].blocks, die * blocks, (die + 1) * blocks, kernels_);
  });
}

// On a card the links have already moved the input, and added its sums.
void Operations::cross(const Instruction& instruction, TokenValues& token) {
  const BufferValue& input = token.buffers[instruction.inputs[0]];
  BufferValue& output = token.buffers[instruction.output];
  if (input.sums.empty()) {
    output = input;
    return;
  }
  std::vector<int64_t> total(input.sums.front().size());
  for (const std::vector<int64_t>& sums : input.sums) std::ranges::transform(total, sums, total.begin(), std::plus());
  output.wide = allocate(static_cast<int>(total.size()));
  if (input.summed == nullptr) return count(Saturations::kCombine, saturate_sums(total, output.wide));
  count(Saturations::kMatrix, round_sums(*input.summed, total, output.wide));
  if (input.update != nullptr) count(Saturations::kMatrix, input.update->add_to(input.projection, output.wide));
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
