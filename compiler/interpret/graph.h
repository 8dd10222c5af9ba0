// A network's dataflow for one token, as plain structs: what FloatInterpreter runs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/isa/program.h"
#include "models/network/shape.h"

namespace hardwire {

struct Step {
  Opcode opcode = Opcode::kEmbed;
  std::string name;         // As the chip's instruction is named: "layers.3.q".
  int layer = -1;           // -1 before and after the layers.
  std::vector<int> inputs;  // Earlier steps.
  int width = 0;            // Of the result.
  int constant = -1;        // A matrix, gain or RoPE table, as the op table says.
  int state = -1;           // Which of a sequence's caches the step keeps, if any.
  int head_dim = 0, window = 0;
  double score_scale = 0;  // Attention weighs each value by e^(score_scale q.k).
  double score_unit = 1;   // Takes attention's limit and sinks to the same natural units.
  double limit = 0;        // A soft cap on scores or on the head's logits, or kClampedSwiglu's clamp.
  int active_experts = 0;  // Set from a kRoute to its kCombine.
  Router router;
  int run = 0;  // kQuantize: no block straddles a multiple of so many values. 0 for the whole width.
  bool rotates = false, centers = false;  // As in Instruction. Neither changes a float result.

  bool has_matrix() const { return op_info(opcode).constant == ConstantKind::kMatrix; }
  int first_visible(int position) const { return window == 0 ? 0 : std::max(0, position + 1 - window); }
};

// Consecutive steps. They read nothing from outside but the result of the step just before them.
struct Section {
  int begin = 0, end = 0;
};

// The last step is the head. Every matrix but an embedding reads a kQuantize step, which changes nothing in float but
// marks where the chip rounds its activations.
struct Graph {
  std::vector<Step> steps;
  std::vector<Matrix> matrices;
  std::vector<Gain> gains;
  std::vector<RopeTable> rope_tables;

  Section whole() const { return {0, static_cast<int>(steps.size())}; }
  std::vector<int> matrices_in(Section section) const;  // Each once, in the order of first use.
  int64_t weights_in(Section section) const;
  std::vector<int> readers_of(int step) const;   // A step that reads it twice is listed twice.
  bool shares_constant(const Step& step) const;  // With another step.
};

// A graph cut where only the residual stream passes, so that a layer can run on its own.
struct Sections {
  // Throws an InputError at a step that reads anything else from an earlier layer.
  explicit Sections(const Graph& graph);

  std::vector<Section> all() const;  // In order.

  Section embedding;
  std::vector<Section> layers;
  Section head;
  int stream_width = 0;
};

// The network as its family builds it in the llm dialect.
Graph graph_of(const NetworkShape& shape);

// The same steps and numbering, with the constants in another basis (see compiler/dialect/llm_basis.h). Nothing if that
// basis would be wrong for the network, or no different.
struct Basis {
  bool fold_gains = false, rotate = false;
};
std::optional<Graph> graph_of(const NetworkShape& shape, Basis basis);
Basis basis_of(const std::vector<Matrix>& matrices);

// A compiled chip's program. The head has only the rows that the chip may sample.
Graph graph_of(const Program& program);

}  // namespace hardwire
