#include "compiler/quantize/hessians.h"

#include <iterator>
#include <set>

#include "compiler/interpret/derive.h"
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
    input_of_matrix_[matrix] = input;
    inputs_.try_emplace(input, input->width);
  }
}

Hessians Hessians::of_layer(const CheckpointNetwork& network, const StreamRunner& runner, const FloatInterpreter& layer,
                            std::span<float> stream, ThreadPool& pool) {
  Hessians hessians(network, layer.section(), pool);
  runner.run(layer, stream, hessians.collector());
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
    if (const auto input = inputs_.find(&step); input != inputs_.end()) {
      input->second.hessian.add({operands[0].data(), std::ssize(operands[0]) / step.width, step.width}, pool_);
    }
    return std::nullopt;
  };
}

const Metric* Hessians::metric(int index, const Matrix& derived) {
  if (!input_of_matrix_.contains(index)) return nullptr;
  Input& input = inputs_.at(input_of_matrix_.at(index));
  const Derivation& from = derived.from;
  const std::pair basis(from.input_gain, from.rotate_inputs);
  if (input.metric && basis == input.basis) return &*input.metric;
  input.basis = basis;
  std::optional<Hessian> changed;
  if (!from.input_gain.empty() || from.rotate_inputs) {
    changed = input.hessian.in_basis(read_input_gain(network_.checkpoint(), derived), from.rotate_inputs);
  }
  with_error_context(from.tensor, [&] { input.metric.emplace(changed ? *changed : input.hessian, pool_); });
  return &*input.metric;
}

}  // namespace hardwire
