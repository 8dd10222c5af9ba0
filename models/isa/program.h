// What the chip runs for each token, the constants that it reads, and the states that it keeps between tokens.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/isa/derivation.h"
#include "models/isa/format.h"
#include "models/isa/memory.h"
#include "models/isa/router.h"
#include "models/isa/slicing.h"

namespace hardwire {

// Weights, with a row for each output. An embedding has a row for each token.
struct Matrix {
  std::string name;
  int rows = 0, columns = 0;
  std::vector<int> planes;  // The code bits of each plane: 8-bit weights on 3-bit lanes are {3, 3, 2}.
  Derivation from;
  // A layer's experts, or a matrix for each head, are several of this size. A token uses `active` copies.
  int copies = 1, active = 1;
  Memory memory = Memory::kRom;
  bool trellis = false;  // The codes follow trellis.h, so the ROM leaves out one of their bits.

  int bits() const { return stored_bits(planes, trellis); }
  MatrixFormat format() const { return {rows, columns, planes, !from.bias.empty(), copies, active, memory, trellis}; }
  int64_t weights() const { return int64_t{rows} * columns * copies; }
  int stacked_rows() const { return rows * copies; }  // Of all the copies, one below another.
};

// A factor for each channel: a norm's gain with its epsilon, or plain factors such as a convolution's taps.
struct Gain {
  std::string name;
  int width = 0;
  double epsilon = 0;
  Derivation from;
  Memory memory = Memory::kRom;
  bool of_norm = true;
};

struct RopeTable {
  std::vector<double> frequencies;  // Radians per position, for each pair of a head's channels.

  bool operator==(const RopeTable&) const = default;
};

// What one instruction keeps of a request from token to token.
struct State {
  enum class Kind {
    kKeyValue,      // A key and a value for each position.
    kLatent,        // One vector for each position, which serves as both.
    kRecurrent,     // A matrix for each head, whatever the position.
    kRecentInputs,  // The inputs of the last few positions.
  };
  static constexpr const char* kKindNames[] = {"key_value", "latent", "recurrent", "recent_inputs"};

  // A state that does not grow with the context lies in the request's slot, and has no pages.
  bool is_per_position() const { return kind == Kind::kKeyValue || kind == Kind::kLatent; }

  Kind kind = Kind::kKeyValue;
  int width = 0;  // Values in one position's key, over all heads. Or all the values of a state that does not grow.
  Memory memory = Memory::kSram;
};

// A vector that a token carries between instructions.
struct Buffer {
  enum class Kind {
    kWide,        // Fixed-point values.
    kBlocks,      // 8-bit activations with an exponent for each block, as tiles take them.
    kCandidates,  // The best of `width` logits.
  };
  static constexpr const char* kKindNames[] = {"wide", "blocks", "candidates"};

  Kind kind = Kind::kWide;
  int width = 0;

  bool operator==(const Buffer&) const = default;
};

constexpr std::optional<Opcode> opcode_named(std::string_view name) {
  const auto* found = std::ranges::find(kOps, name, &OpInfo::name);
  return found == std::end(kOps) ? std::nullopt : std::optional(static_cast<Opcode>(found - kOps));
}

constexpr bool crosses_links(Opcode opcode) { return op_info(opcode).crosses_links; }

// How the dies of a group divide an instruction.
enum class Split {
  kNone,     // Each die runs the whole instruction.
  kOutputs,  // Each die makes `share` of the outputs.
  kInputs,   // Each die sums over `share` of a matrix's columns.
  kCopies,   // Each die holds `share` of a matrix's copies, or works on the results of those copies.
};
inline constexpr const char* kSplitNames[] = {"none", "outputs", "inputs", "copies"};

// The clock cycles of one instruction for one token. instruction_cost() adds them up for a token's position and
// experts.
struct Timing {
  int work = 0;  // Data streams through the unit.
  // Extra cycles for each KV row that attention reads, or for each expert that a routed instruction runs.
  int per_kv_row = 0;
  int pipeline = 0;  // Pipeline registers in the logic.
  int wires = 0;     // Pipeline registers in the wires, from placed distances.
  int busy = 0;      // Until the unit can start again, without the extra cycles.

  int64_t fixed_latency() const { return int64_t{work} + pipeline + wires; }
};

struct Instruction {
  Opcode opcode = Opcode::kEmbed;
  Unit unit = Unit::kVector;
  std::string name;             // "layers.3.q"
  int layer = -1;               // -1 before and after the layers.
  std::vector<int> inputs;      // Indices of buffers.
  int output = -1;              // A buffer that is none of the inputs; -1 for kSample.
  int constant = -1;            // A matrix, gain or RoPE table, as the op table says. Instructions may share one.
  int state = -1;               // An index into Program::states, if the op has a state.
  int window = 0;               // kAttention: the sliding window, with the token's own position; 0 for none.
  bool waits = true;            // Starts only when all earlier instructions have finished for this token.
  bool only_to_sample = false;  // Prompt tokens before the last skip this instruction.
  Timing timing;
  Split split = Split::kNone;
  int share = 0;
  int experts = 0, active_experts = 0;  // Set between a layer's kRoute and its kCombine.
  // If the op crosses links: the size of one token's whole vector. If its state leaves the die, for other dies or a
  // memory: what one die holds of a position, or of a request's recurrent state.
  int link_bytes = 0;
  int head_dim = 0;       // Of the keys, in an op that has heads of its own.
  double limit = 0;       // A soft cap on scores or logits, or kClampedSwiglu's clamp. 0 for none.
  Router router;          // kRoute and kCombine.
  bool chunked = false;   // The window does not slide, but starts anew at each multiple of its length.
  int top_positions = 0;  // Sparse attention reads only so many of the visible positions. 0 reads all.
  bool rotates = false;   // kAttention: queries and keys pass a Hadamard transform, and the cache may clip.
  bool centers = false;   // kAttention: the gain holds offsets to subtract from the rotated keys, and not sinks.

  bool has_sinks() const { return opcode == Opcode::kAttention && constant >= 0 && !centers; }
  bool routed() const { return experts > 0 && split == Split::kCopies; }
  // How many experts' results lie side by side in the output.
  int output_runs() const {
    return experts > 0 && opcode != Opcode::kRoute && opcode != Opcode::kCombine ? active_experts : 1;
  }
  int first_visible(int position) const {
    if (window == 0) return 0;
    return chunked ? position - position % window : std::max(0, position + 1 - window);
  }
  int positions_read(int position) const {
    const int visible = position + 1 - first_visible(position);
    return top_positions > 0 ? std::min(visible, top_positions) : visible;
  }
};

// The part of a matrix that one die of a group holds. An embedding's outputs are its columns.
MatrixFormat held_format(MatrixFormat whole, Opcode opcode, Split split, int share);

struct Program {
  std::vector<Instruction> instructions;  // In order, over all stages.
  std::vector<Buffer> buffers;
  std::vector<Matrix> matrices;
  std::vector<Gain> gains;
  std::vector<RopeTable> rope_tables;
  std::vector<State> states;
  int vocabulary = 0;  // Ids below this may be sampled. Matrices may have padding rows beyond.

  int layers() const;

  // Whether a LoRA unit, if the chip has one, works beside the instruction.
  bool is_adapted(const Instruction& instruction) const {
    return instruction.opcode == Opcode::kLinear && instruction.layer >= 0 &&
           matrices[instruction.constant].copies == 1;
  }
  // The head size that the vector unit's adder trees are built for.
  int largest_head_dim() const;
  // For each instruction that writes blocks, how many values a matrix takes of them at once. A block never straddles
  // two copies' inputs, so each run of so many values is padded to whole blocks. 0 for any other instruction.
  std::vector<int> block_runs() const;
};

}  // namespace hardwire
