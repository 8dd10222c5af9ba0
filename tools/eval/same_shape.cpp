// Compares a chip's program with the graph of the model that is to be its reference.
#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "compiler/import/model.h"
#include "compiler/interpret/graph.h"
#include "models/support/error.h"
#include "tools/eval/evaluate.h"

namespace hardwire {
namespace {

template <typename Value>
void require_same(const std::string& what, const Value& on_chip, const Value& in_reference) {
  if (on_chip == in_reference) return;
  throw InputError(
      fmt::format("the reference has another shape than the chip: {} is {} on the chip, and {} in the reference", what,
                  on_chip, in_reference),
      "give --reference the model that the chip was compiled from");
}

std::string size_of(const Matrix& matrix) { return fmt::format("{} x {}", matrix.rows, matrix.columns); }

float limit_of(const Step& step) {
  return static_cast<float>(step.limit * (step.opcode == Opcode::kAttention ? step.score_unit : 1));
}

std::string router_of(const Step& step) {
  const Router& router = step.router;
  return fmt::format("{}{} with {} of {} groups", router.normalize ? "normalised " : "",
                     router.sigmoid ? "sigmoid" : "softmax", router.kept_groups, router.groups);
}

// The steps that the network itself has, without those that only round or move a value.
std::vector<Step> network_steps(const Graph& graph) {
  std::vector<Step> steps;
  std::ranges::copy_if(graph.steps, std::back_inserter(steps), [](const Step& step) {
    return step.opcode != Opcode::kQuantize && !crosses_links(step.opcode);
  });
  return steps;
}

void require_same_rope(const std::string& step, const RopeTable& on_chip, const RopeTable& in_reference) {
  for (size_t pair = 0; pair < std::min(on_chip.frequencies.size(), in_reference.frequencies.size()); ++pair) {
    const auto ours = static_cast<float>(on_chip.frequencies[pair]);
    const auto theirs = static_cast<float>(in_reference.frequencies[pair]);
    if (ours != theirs) require_same(fmt::format("RoPE frequency {} of {}", pair, step), ours, theirs);
  }
}

}  // namespace

void check_same_shape(const Design& design, const NetworkShape& shape) {
  const Graph chip = graph_of(design.program), reference = graph_of(shape);
  require_same("the number of layers", design.program.layers(), static_cast<int>(Sections(reference).layers.size()));
  for (const Matrix& matrix : chip.matrices) {
    const auto twin = std::ranges::find(reference.matrices, matrix.name, &Matrix::name);
    require_same(matrix.from.tensor, size_of(matrix), twin == reference.matrices.end() ? "absent" : size_of(*twin));
  }
  require_same("the number of parameters", design.model.parameters, count_weights(shape).parameters);

  const std::vector<Step> ours = network_steps(chip), theirs = network_steps(reference);
  require_same("the number of steps", ours.size(), theirs.size());
  for (size_t index = 0; index < ours.size(); ++index) {
    const Step &step = ours[index], &twin = theirs[index];
    require_same<std::string>("the op of " + step.name, op_info(step.opcode).name, op_info(twin.opcode).name);
    require_same("the layer of " + step.name, step.layer, twin.layer);
    // The chip's head leaves out the padding rows.
    if (step.opcode != Opcode::kHead) require_same("the width of " + step.name, step.width, twin.width);
    require_same("head_dim of " + step.name, step.head_dim, twin.head_dim);
    require_same("the window of " + step.name, step.window, twin.window);
    require_same("the limit of " + step.name, limit_of(step), limit_of(twin));
    require_same("the router of " + step.name, router_of(step), router_of(twin));
    if (step.opcode == Opcode::kRope) {
      require_same_rope(step.name, chip.rope_tables[step.constant], reference.rope_tables[twin.constant]);
    }
  }
}

}  // namespace hardwire
