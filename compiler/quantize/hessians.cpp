#include "compiler/quantize/hessians.h"

#include <iterator>
#include <set>

#include "compiler/interpret/derive.h"
#include "compiler/interpret/mixture.h"
#include "compiler/quantize/error_context.h"

namespace hardwire {
namespace {

// The step whose result is the matrix's only input in the whole graph, or null.
const Step* only_input(const Graph& graph, int matrix) {
  std::set<const Step*> inputs;
  for (const Step& step : graph.steps) {
    if (!step.has_matrix() || step.constant != matrix) continue;
    inputs.insert(step.inputs.empty() ? nullptr : &graph.steps[step.inputs.front()]);
  }
  return inputs.size() == 1 ? *inputs.begin() : nullptr;
}

}  // namespace

Hessians::Hessians(const CheckpointNetwork& network, Section section, ThreadPool& pool)
    : network_(network), pool_(pool) {
  for (const int matrix : network.graph().matrices_in(section)) {
    const Step* input = only_input(network.graph(), matrix);
    if (input == nullptr) continue;
    const Matrix& reader = network.graph().matrices[matrix];
    const Matrix& first = inputs_.try_emplace(input, reader).first->second.matrix;
    if (first.copies == reader.copies && first.columns == reader.columns) input_of_matrix_[matrix] = input;
  }
}

Hessians Hessians::of_layer(const CheckpointNetwork& network, const StreamRunner& runner, const FloatInterpreter& layer,
                            std::span<float> stream, ThreadPool& pool) {
  Hessians hessians(network, layer.section(), pool);
  runner.run(layer, stream, hessians.collector());
  hessians.help_rare_experts();
  return hessians;
}

Hessians Hessians::of_head(const CheckpointNetwork& network, Floats stream, ThreadPool& pool) {
  const Section head = network.sections().head;
  Hessians hessians(network, head, pool);
  FloatInterpreter(network, {head.begin, head.end - 1}, &pool).run({}, std::move(stream), hessians.collector());
  return hessians;
}

StepHook Hessians::collector() {
  return [this](const Step& step, Operands& operands) -> std::optional<Floats> {
    const auto found = inputs_.find(&step);
    if (found == inputs_.end()) return std::nullopt;
    Input& input = found->second;
    const auto add = [&](int copy, const Floats& rows) {
      const int columns = input.matrix.columns;
      if (!rows.empty()) input.hessians[copy].add({rows.data(), std::ssize(rows) / columns, columns}, pool_);
    };
    if (input.matrix.copies == 1) {
      add(0, operands[0]);
      return std::nullopt;
    }
    const CopyUses uses(input.matrix, operands[0], step.width,
                        step.active_experts > 0 ? operands.chosen() : std::span<const int>());
    for (int copy = 0; copy < input.matrix.copies; ++copy) add(copy, uses.inputs(copy));
    return std::nullopt;
  };
}

// Experts that read the same stream each add the Hessian of all its tokens, as a prior worth one sample for each
// column. So an expert that the text rarely chooses is rounded for the stream in general. Hidden values have no such
// prior, and there the metric's damping grows as the samples get fewer, until no error is passed on.
void Hessians::help_rare_experts() {
  for (auto& [step, input] : inputs_) {
    const int columns = input.matrix.columns;
    if (input.matrix.copies == 1 || network_.graph().steps[step->inputs.front()].opcode != Opcode::kRoute) continue;
    Hessian all(columns);
    for (const Hessian& own : input.hessians) all.add(own, own.samples());
    for (Hessian& own : input.hessians) own.add(all, columns);
  }
}

std::span<const Metric> Hessians::metrics(int index, const Matrix& derived) {
  if (!input_of_matrix_.contains(index)) return {};
  Input& input = inputs_.at(input_of_matrix_.at(index));
  const Derivation& from = derived.from;
  const std::pair basis(from.input_gain, from.rotate_inputs);
  if (!input.metrics.empty() && basis == input.basis) return input.metrics;
  input.basis = basis;
  input.metrics.clear();
  const std::vector<float> gain = read_input_gain(network_.checkpoint(), derived);
  for (const Hessian& hessian : input.hessians) {
    std::optional<Hessian> changed;
    if (!gain.empty() || from.rotate_inputs) changed = hessian.in_basis(gain, from.rotate_inputs);
    with_error_context(from.tensor, [&] { input.metrics.emplace_back(changed ? *changed : hessian, pool_); });
  }
  return input.metrics;
}

}  // namespace hardwire
