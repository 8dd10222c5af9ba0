// Everything that the compiler decides about a chip, apart from the values in its ROM.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "models/image/layout.h"
#include "models/isa/program.h"
#include "models/settings/architecture.h"

namespace hardwire {

struct ModelSummary {
  std::string name;
  int64_t parameters = 0;
  int64_t macs_per_token = 0;
  int max_positions = 0;  // The context that the model was trained for.
  std::vector<int> stop_ids;

  // In tokens of prompt and reply together. A `max_positions` of 0 was not recorded, and sets no limit.
  int context_limit() const { return max_positions > 0 ? max_positions : std::numeric_limits<int>::max(); }
};

// How the program's states are paged. Position p of a request lives in its page p / page_tokens, in bank p % banks.
// Attention reads a row of all banks each cycle.
struct KvCache {
  int banks = 0;  // In each stage.
  int page_tokens = 0;
  int pages = 0;

  // The pages that a request holds once its reply is as long as it may be.
  int pages_for(int64_t prompt_tokens, int64_t max_tokens) const {
    return static_cast<int>(ceil_div(prompt_tokens + max_tokens, page_tokens));
  }
};

// Consecutive instructions that share one set of units.
struct Stage {
  int first_instruction = 0, end_instruction = 0;
  // Tile (r, c) holds the input blocks b with b % tile_rows == r, of the output groups g with g % tile_columns == c.
  int tile_rows = 0, tile_columns = 0;
  // Passing a finished wave on: to the next stage, or from the last back to the dispatcher. A send starts when the
  // receiver is idle, and holds both stages.
  int send_cycles_per_token = 0;
  int send_wire_cycles = 0;
  // The first die of the stage's group. Dies are numbered along the pipeline, leaving out KV dies. With
  // die.separate_prefill, a second pipeline follows the first.
  int die = 0;
  int send_link_bytes = 0;  // For each token, from each die of the group, if the receiver lies on another.

  int64_t send_cycles(int64_t tokens) const { return send_cycles_per_token * tokens + send_wire_cycles; }
};

struct Design {
  ModelSummary model;
  Architecture arch;
  Program program;
  KvCache kv;
  std::vector<Stage> stages;
  std::vector<Layout> layouts;  // Along the pipeline.
  uint64_t identity = 0;        // What the card's identity registers hold: a digest of the design and the ROM.
  // For each layer, the share of tokens that use each expert, if a run was given measured routing. No image stores it.
  std::vector<std::vector<double>> expert_shares;
  // With speculation.method `draft`: the draft model, on a die of its own. Its KV pages have the target's numbers.
  std::shared_ptr<const Design> draft;

  const Layout& largest_die() const;
  Contents contents() const;  // Of all the dies.
  std::span<const Instruction> instructions_of(int stage) const;
  // What a stage's instructions use of one kind of constant, each once and in order of use. Matrices are those on the
  // stage's tiles, so the embedding is left out.
  std::vector<int> constants_of(int stage, ConstantKind kind) const;
  TileGrid grid_of(int stage) const;
  // The dies that one token passes through, not counting KV dies.
  int pipeline_dies() const { return stages.back().die + arch.die.group; }
};

inline constexpr int kImageVersion = 5;

// The design as an image stores it, without its identity.
std::string to_text(const Design& design);
// The inverse, for the text of any image version. It checks every index and width, so that readers need not.
Design parse_design(const std::string& text, const std::string& source, int version = kImageVersion);

}  // namespace hardwire
