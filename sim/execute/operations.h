// Runs one instruction on a batch of tokens.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "models/image/design.h"
#include "models/isa/sampling.h"
#include "models/numerics/kernels.h"
#include "models/numerics/low_rank.h"
#include "models/numerics/rom.h"
#include "models/numerics/sampler.h"
#include "models/numerics/saturations.h"
#include "models/support/parallel.h"
#include "sim/execute/kv_store.h"

namespace hardwire {

// An adapter in the LoRA units: the updates that are not zero, by matrix.
using LoadedAdapter = std::unordered_map<int, LowRankUpdate>;

// A buffer's contents: the member that goes with its kind.
struct BufferValue {
  std::vector<Wide> wide;
  std::vector<Block> blocks;
  std::vector<Candidate> candidates;
  // In place of `wide`: each die's sums, until they are added. They are those of the matrix `summed`, which a group
  // divides by inputs, or else those of the die's own experts.
  std::vector<std::vector<int64_t>> sums;
  const PackedMatrix* summed = nullptr;
  const LowRankUpdate* update = nullptr;  // Of `summed`, if it has one. It is added once the sums are.
  std::vector<Wide> projection;
  int reads_left = 0;  // The memory is released after the last.
};

struct TokenValues {
  int id = 0, position = 0, slot = 0;
  std::vector<int> pages;  // The last holds `position`.
  Sampling sampling;
  KvStore* cache = nullptr;
  std::shared_ptr<const LoadedAdapter> adapter;  // Or null.
  std::vector<BufferValue> buffers;
  std::vector<int> experts;  // The choice of the latest kRoute, best first.
  std::vector<Wide> logits;
  std::optional<int> sampled;
};

class Operations {
 public:
  using Batch = std::span<TokenValues* const>;

  Operations(const Design& design, const Rom& rom, int threads, InstructionSet set);

  // Gives what running the tokens one by one would. Their inputs are there.
  void run(const Instruction& instruction, Batch tokens);

  void release(BufferValue& buffer);

  const Saturations& saturations() const { return saturations_; }

 private:
  using VectorOperation = std::function<void(const TokenValues& token, std::span<Wide> result)>;

  void allocate_outputs(const Instruction& instruction, Batch tokens);
  void run_vector_unit(const Instruction& instruction, Batch tokens, const VectorOperation& operation);
  void run_head(const Instruction& instruction, Batch tokens);
  void multiply(const Instruction& instruction, Batch tokens);
  void adapt(const Instruction& instruction, Batch tokens);
  void multiply_copies(const Instruction& instruction, Batch tokens);
  void multiply_in_shares(const Instruction& instruction, Batch tokens);
  void route(const Instruction& instruction, TokenValues& token) const;
  void combine(const Instruction& instruction, TokenValues& token);
  void draw(const Instruction& instruction, TokenValues& token) const;
  void cross(const Instruction& instruction, TokenValues& token);
  void attend_in_order(const Instruction& instruction, Batch tokens);
  void attend_together(const Instruction& instruction, Batch tokens);
  void attend_to_latents(const Instruction& instruction, Batch tokens);
  void convolve_in_order(const Instruction& instruction, Batch tokens);
  void recur_in_order(const Instruction& instruction, Batch tokens);
  std::vector<Wide> allocate(int width);
  void for_each(int64_t count, int64_t elements, const std::function<void(int64_t)>& body);
  void count(Saturations::Kind kind, int64_t saturated);

  const Design& design_;
  const Rom& rom_;
  const Kernels& kernels_;
  ThreadPool pool_;
  std::vector<std::vector<uint32_t>> frequency_words_;  // For each RoPE table.
  std::vector<int> block_runs_;
  Saturations saturations_;
  std::unordered_map<size_t, std::vector<std::vector<Wide>>> spare_;  // By width. Reuse saves page faults.
};

}  // namespace hardwire
