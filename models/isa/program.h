// What the chip runs for each token, and the constants that it reads from ROM.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace hardwire {

// How a ROM constant comes from the checkpoint. The fold pass writes it, and the quantiser follows it.
struct Derivation {
  std::string tensor;  // Empty for a gain that was folded away, which is all ones.
  double scale = 1;    // Multiplies the tensor and its bias.
  // Matrices only:
  std::string bias;             // A tensor, or empty.
  std::string input_gain;       // A norm's gain that multiplies the columns, or empty.
  bool rotate_inputs = false;   // The columns meet the rotated residual stream (also an embedding's columns).
  bool rotate_outputs = false;  // The rows feed it.
};

// Weights in ROM: a row for each output. An embedding has a row for each token.
struct Matrix {
  std::string name;
  int rows = 0, columns = 0;
  std::vector<int> planes;  // The code bits of each plane: 8-bit weights on 3-bit lanes are {3, 3, 2}.
  Derivation from;
  // A layer's experts, or a matrix for each head, are several of this size. A token uses `active` of them.
  int copies = 1, active = 1;

  int64_t weights() const { return int64_t{rows} * columns * copies; }
};

// A norm's per-channel gain, and its epsilon.
struct Gain {
  std::string name;
  int width = 0;
  double epsilon = 0;
  Derivation from;
};

// A vector that a token carries between instructions.
struct Buffer {
  enum class Kind {
    kWide,        // Fixed-point values.
    kBlocks,      // 8-bit activations with an exponent for each block, as tiles take them.
    kCandidates,  // The best of `width` logits.
  };
  Kind kind = Kind::kWide;
  int width = 0;
};

enum class Opcode {
  kEmbed,      // () -> wide: the token's row of a matrix.
  kNorm,       // wide -> blocks: RMS norm and gain.
  kHeadNorm,   // wide -> wide: RMS norm and gain on each head.
  kLinear,     // blocks -> wide: a matrix and its bias.
  kRope,       // wide -> wide: in each head, rotates channels i and i + head_dim / 2 by the position.
  kAttention,  // query, key, value (wide) -> wide: caches key and value, then weighs by 2^(query . key).
  kQuantize,   // wide -> blocks.
  kSwiglu,     // gate, up (wide) -> blocks.
  kAdd,        // wide, wide -> wide.
  kHead,       // blocks -> candidates: a matrix whose outputs stream into the sampler's sorters.
  kSample,     // candidates -> the next token.
  // These are timed, and have no values:
  kLatentAttention,  // query, rotated query, latent, rotated key (wide) -> wide: all heads attend to one cached latent.
  kRoute,            // blocks, logits (wide) -> blocks: chooses the token's experts.
  kCombine,          // the experts' outputs, logits (wide) -> wide: their weighted sum.
  // These cross links, for the whole wave at once, and give a buffer like the one that they take:
  kAllReduce,  // Adds the sums that a group's dies made of a matrix, and rounds once.
  kAllGather,  // Gives each die of the group all the others' shares.
  kAllToAll,   // Gives each die of the group the others' terms of its own share, and adds them.
  kExchange,   // To or from the die that holds the KV cache.
};
inline constexpr const char* kOpcodeNames[] = {
    "embed", "norm",   "head_norm",        "linear", "rope",    "attention",  "quantize",   "swiglu",     "add",
    "head",  "sample", "latent_attention", "route",  "combine", "all_reduce", "all_gather", "all_to_all", "exchange"};

constexpr bool crosses_links(Opcode opcode) { return opcode >= Opcode::kAllReduce; }

// How the dies of a group divide an instruction.
enum class Split {
  kNone,     // Each does all of it.
  kOutputs,  // Each makes `share` of the outputs.
  kInputs,   // Each sums over `share` of a matrix's columns.
  kCopies,   // Each holds `share` of a matrix's copies, or works on what those give.
};
inline constexpr const char* kSplitNames[] = {"none", "outputs", "inputs", "copies"};

// A stage has one of each. A unit takes its instructions in program order, each for every token of the wave in turn.
enum class Unit { kTiles, kVector, kAttention, kSampler };
inline constexpr int kUnitCount = 4;
inline constexpr const char* kUnitNames[kUnitCount] = {"tiles", "vector", "attention", "sampler"};

// Clock cycles of one instruction for one token. `kv_rows` is the number of KV bank rows that attention reads,
// or for a routed instruction the number of the token's experts on the busiest die.
struct Timing {
  int work = 0;        // Data streams through the unit.
  int per_kv_row = 0;  // More of the same, for each row.
  int pipeline = 0;    // Logic registers on the way.
  int wires = 0;       // Wire registers on the way, from placed distances.
  int busy = 0;        // Until the unit can start again, not counting rows.
  int fetch = 0;       // One copy of a matrix streams from HBM, once for the whole wave.

  int64_t latency(int64_t kv_rows) const { return work + per_kv_row * kv_rows + pipeline + wires; }
  int64_t occupancy(int64_t kv_rows) const { return busy + per_kv_row * kv_rows; }
};

struct Instruction {
  Opcode opcode = Opcode::kEmbed;
  Unit unit = Unit::kVector;
  std::string name;             // "layers.3.q"
  int layer = -1;               // -1 before and after the layers.
  std::vector<int> inputs;      // Buffers.
  int output = -1;              // A buffer that is none of the inputs; -1 for kSample.
  int constant = -1;            // A matrix (kEmbed, kLinear, kHead) or a gain (kNorm, kHeadNorm).
  int kv_layer = -1;            // kAttention: which cache.
  int window = 0;               // kAttention: how many of the latest positions it sees, its own included; 0 for all.
  bool waits = true;            // It starts only when all earlier instructions have finished for this token.
  bool only_to_sample = false;  // Prompt tokens before the last skip it.
  Timing timing;
  Split split = Split::kNone;
  int share = 0;
  int experts = 0, active_experts = 0;  // Set between a layer's kRoute and its kCombine.
  int link_bytes = 0;                   // If it crosses links: the size of one token's whole vector.

  bool routed() const { return experts > 0 && split == Split::kCopies; }
  int first_visible(int position) const { return window == 0 ? 0 : std::max(0, position + 1 - window); }
};

struct Program {
  std::vector<Instruction> instructions;  // In order, over all stages.
  std::vector<Buffer> buffers;
  std::vector<Matrix> matrices;
  std::vector<Gain> gains;
  int head_dim = 0;
  std::vector<double> rope_frequencies;  // Radians per position, for each of head_dim / 2 pairs.
  int vocabulary = 0;                    // Ids below this may be sampled. Matrices may have padding rows beyond.
};

}  // namespace hardwire
