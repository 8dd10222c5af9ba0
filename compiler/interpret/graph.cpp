#include "compiler/interpret/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <numbers>
#include <utility>

#include "models/support/error.h"

namespace hardwire {
namespace {

void check_reads_only_the_stream(const Graph& graph, Section section, int stream_width) {
  const Step& stream = graph.steps[section.begin - 1];
  if (stream.width != stream_width) {
    throw InputError(fmt::format("{}: the residual stream is {} wide here, but {} wide before the layers", stream.name,
                                 stream.width, stream_width));
  }
  for (int index = section.begin; index < section.end; ++index) {
    for (const int input : graph.steps[index].inputs) {
      if (input >= section.begin - 1) continue;
      throw InputError(fmt::format("{}: reads {}, but only the residual stream ({}) may enter from an earlier layer",
                                   graph.steps[index].name, graph.steps[input].name, stream.name));
    }
  }
}

}  // namespace

std::vector<int> Graph::matrices_in(Section section) const {
  std::vector<int> found;
  for (int index = section.begin; index < section.end; ++index) {
    const Step& step = steps[index];
    if (step.has_matrix() && std::ranges::count(found, step.constant) == 0) found.push_back(step.constant);
  }
  return found;
}

int64_t Graph::weights_in(Section section) const {
  int64_t weights = 0;
  for (const int matrix : matrices_in(section)) weights += matrices[matrix].weights();
  return weights;
}

std::vector<int> Graph::readers_of(int step) const {
  std::vector<int> readers;
  for (int index = step + 1; index < std::ssize(steps); ++index)
    readers.insert(readers.end(), std::ranges::count(steps[index].inputs, step), index);
  return readers;
}

bool Graph::shares_constant(const Step& step) const {
  return std::ranges::any_of(steps, [&](const Step& other) {
    return &other != &step && other.constant == step.constant &&
           op_info(other.opcode).constant == op_info(step.opcode).constant;
  });
}

Sections::Sections(const Graph& graph) {
  std::vector<Section> all;
  for (int index = 0; index < std::ssize(graph.steps); ++index) {
    if (index == 0 || graph.steps[index].layer != graph.steps[index - 1].layer) all.push_back({index, index});
    ++all.back().end;
  }
  if (all.size() < 3) throw InputError("a network needs an embedding, at least one layer, and a head");
  embedding = all.front();
  layers.assign(all.begin() + 1, all.end() - 1);
  head = all.back();
  stream_width = graph.steps[embedding.end - 1].width;
  for (size_t i = 1; i < all.size(); ++i) check_reads_only_the_stream(graph, all[i], stream_width);
  for (const Step& step : graph.steps) {
    if (step.layer >= 0 || step.head_dim == 0) continue;
    throw InputError(step.name + ": RoPE and attention depend on the position, so they must be inside a layer");
  }
}

std::vector<Section> Sections::all() const {
  std::vector<Section> sections = {embedding};
  sections.insert(sections.end(), layers.begin(), layers.end());
  sections.push_back(head);
  return sections;
}

Basis basis_of(const std::vector<Matrix>& matrices) {
  Basis basis;
  for (const Matrix& matrix : matrices) {
    basis.fold_gains |= !matrix.from.input_gain.empty() || matrix.from.rotate_inputs;
    basis.rotate |= matrix.from.rotate_inputs;
  }
  return basis;
}

Graph graph_of(const Program& program) {
  Graph graph{.matrices = program.matrices, .gains = program.gains, .rope_tables = program.rope_tables};
  std::vector<int> writers(program.buffers.size());  // The step that last wrote each buffer.
  const std::vector<int> runs = program.block_runs();
  for (const Instruction& instruction : program.instructions) {
    if (instruction.opcode == Opcode::kSample) break;
    const Buffer& output = program.buffers[instruction.output];
    const bool is_head = instruction.opcode == Opcode::kHead;
    Step step{.opcode = instruction.opcode,
              .name = instruction.name,
              .layer = instruction.layer,
              .width = is_head ? program.vocabulary : output.width,
              .constant = instruction.constant,
              .state = instruction.state,
              .head_dim = instruction.head_dim,
              .window = instruction.window,
              .score_scale = std::numbers::ln2,  // The chip's softmax is in base 2.
              .score_unit = std::numbers::ln2,
              .limit = is_head ? program.instructions.back().limit : instruction.limit,
              .active_experts = instruction.active_experts,
              .router = instruction.router,
              .rotates = instruction.rotates,
              .centers = instruction.centers};
    for (const int input : instruction.inputs) step.inputs.push_back(writers[input]);
    graph.steps.push_back(std::move(step));
    if (is_head) break;
    if (op_info(instruction.opcode).fuses_quantize && output.kind == Buffer::Kind::kBlocks) {
      const int wide = static_cast<int>(graph.steps.size()) - 1;
      graph.steps.push_back({Opcode::kQuantize, instruction.name, instruction.layer, {wide}, output.width});
    }
    graph.steps.back().run = runs[&instruction - program.instructions.data()];
    writers[instruction.output] = static_cast<int>(graph.steps.size()) - 1;
  }
  return graph;
}

}  // namespace hardwire
