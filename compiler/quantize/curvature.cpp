#include "compiler/quantize/curvature.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <optional>
#include <utility>

#include "compiler/interpret/mixture.h"
#include "compiler/quantize/error_context.h"

namespace hardwire {
namespace {

// Of the squared weights, at 4 bits. It is measured on normal weights.
constexpr double kRelativeError = 0.0057;
constexpr float kLeastEnergy = 1e-6F;  // Inputs count for something even if no gradient reaches their matrix.

// Each row's sum of squares, over the mean of those.
Floats relative_energies(const Floats& rows, int64_t width) {
  Floats energies(rows.size() / width);
  for (size_t row = 0; row < energies.size(); ++row)
    energies[row] = std::transform_reduce(&rows[row * width], &rows[row * width] + width, &rows[row * width], 0.0F);
  const double mean = std::reduce(energies.begin(), energies.end(), 0.0) / static_cast<double>(energies.size());
  for (float& energy : energies) energy = mean > 0 ? static_cast<float>(energy / mean) : 0;
  return energies;
}

// A few tokens have most of the gradients' energy. Weighing tokens by its square root keeps more of them in the
// estimate.
void add_gradients(std::span<Hessian> runs, Floats gradients, Floats energies, ThreadPool& pool) {
  const int64_t count = std::ssize(energies), width = std::ssize(gradients) / count;
  for (int64_t token = 0; token < count; ++token) {
    const float to_mean = std::isnormal(energies[token]) ? 1 / std::sqrt(energies[token]) : 0;
    for (float& gradient : std::span(gradients).subspan(token * width, width)) gradient *= to_mean;
    energies[token] = std::sqrt(energies[token]);
  }
  for (const float* first = gradients.data(); Hessian & run : runs) {
    run.add({first, count, run.width(), width}, pool, energies);
    first += run.width();
  }
}

}  // namespace

Curvature::Curvature(const CheckpointNetwork& network, Section section, ThreadPool& pool)
    : network_(network), graph_(network.graph()), pool_(pool) {
  for (int index = section.begin; index < section.end; ++index) {
    const Step& step = graph_.steps[index];
    if (!step.has_matrix()) continue;
    const Matrix& matrix = matrix_of(index);
    Input& input = inputs_[{step.inputs.empty() ? -1 : step.inputs[0], matrix.copies}];
    input.readers.push_back(index);
    if (input.hessians.empty()) input.hessians.assign(matrix.copies, Hessian(matrix.columns));
    Output& output = outputs_[index] = {&input, Floats(matrix.stacked_rows())};
    if (step.opcode != Opcode::kLinear) continue;  // A vocabulary has too many rows.
    for (int copy = 0; copy < matrix.copies; ++copy) {
      for (int row = 0; row < matrix.rows; row += rows_in_run(matrix))
        output.hessians.emplace_back(std::min(rows_in_run(matrix), matrix.rows - row));
    }
  }
}

void Curvature::add(const Trace& trace, const std::map<int, Floats>& gradients) {
  for (auto& [key, input] : inputs_) {
    const Matrix& first = matrix_of(input.readers.front());
    const auto uses_of = [&, source = key.first](int reader) {
      return CopyUses(matrix_of(reader), trace.values.at(source), graph_.steps[source].width, trace.chosen.at(reader));
    };
    std::vector<CopyUses> uses;
    std::ranges::transform(input.readers, std::back_inserter(uses), uses_of);
    const auto add_one = [&](int64_t copy) {
      std::vector<Floats> own(uses.size());
      for (size_t reader = 0; reader < uses.size(); ++reader)
        own[reader] = uses[reader].outputs(static_cast<int>(copy), gradients.at(input.readers[reader]));
      add_copy(input, static_cast<int>(copy), uses.front().inputs(static_cast<int>(copy)), own);
    };
    first.copies == 1 ? add_one(0) : pool_.parallel_for(first.copies, add_one);
  }
}

void Curvature::add_copy(Input& input, int copy, const Floats& inputs, const std::vector<Floats>& gradients) {
  Hessian& hessian = input.hessians[copy];
  const int64_t count = std::ssize(inputs) / hessian.width();
  if (count == 0) return;
  Floats weights(count);
  for (size_t reader = 0; reader < gradients.size(); ++reader) {
    const Floats& own = gradients[reader];
    Output& output = outputs_.at(input.readers[reader]);
    const int64_t rows = std::ssize(own) / count;
    for (int64_t token = 0; token < count; ++token) {
      for (int64_t row = 0; row < rows; ++row)
        output.energies[copy * rows + row] += own[token * rows + row] * own[token * rows + row];
    }
    const Floats energies = relative_energies(own, rows);
    weights = add_values(std::move(weights), energies);
    const size_t runs = output.hessians.size() / input.hessians.size();
    if (runs > 0) add_gradients(std::span(output.hessians).subspan(copy * runs, runs), own, energies, pool_);
  }
  for (float& weight : weights) weight = std::sqrt(weight / static_cast<float>(gradients.size()) + kLeastEnergy);
  hessian.add({inputs.data(), count, hessian.width()}, pool_, weights);
}

void Curvature::add(std::span<const int> tokens, const Floats& gradients) {
  Hessian& hessian = inputs_.begin()->second.hessians.front();
  const Floats energies = relative_energies(gradients, hessian.width());
  add_gradients({&hessian, 1}, gradients, energies, pool_);
  for (size_t i = 0; i < tokens.size(); ++i) outputs_.begin()->second.energies[tokens[i]] += energies[i];
}

Floats Curvature::save() const {
  Floats record;
  for (const auto& [key, input] : inputs_) {
    for (const Hessian& hessian : input.hessians) hessian.save(record);
  }
  for (const auto& [step, output] : outputs_) {
    record.insert(record.end(), output.energies.begin(), output.energies.end());
    for (const Hessian& hessian : output.hessians) hessian.save(record);
  }
  return record;
}

void Curvature::load(std::span<const float> record) {
  for (auto& [key, input] : inputs_) {
    for (Hessian& hessian : input.hessians) hessian.load(record);
  }
  for (auto& [step, output] : outputs_) {
    std::ranges::copy(record.first(output.energies.size()), output.energies.begin());
    record = record.subspan(output.energies.size());
    for (Hessian& hessian : output.hessians) hessian.load(record);
  }
}

// Where the experts all meet the residual stream, each also gets their common Hessian, as a prior worth one sample for
// each channel. So an expert that the text rarely chooses is rounded for the stream in general. Hidden values have no
// such prior, and there the metric's damping grows as the samples get fewer, until no error is passed on.
std::vector<Metric> Curvature::factor(int step, std::span<const Hessian> hessians, bool are_alike,
                                      Metric::Side side) const {
  const Matrix& matrix = matrix_of(step);
  const size_t runs = hessians.size() / matrix.copies;
  std::vector<Hessian> common;
  for (size_t index = 0; are_alike && index < hessians.size(); ++index) {
    if (index < runs) common.emplace_back(hessians[index].width());
    common[index % runs].add(hessians[index], hessians[index].samples());
  }
  std::vector<std::optional<Metric>> made(hessians.size());
  const auto make = [&](int64_t index) {
    if (!are_alike) return void(made[index].emplace(hessians[index], pool_, side));
    Hessian helped = hessians[index];
    helped.add(common[index % runs], helped.width());
    made[index].emplace(helped, pool_, side);
  };
  with_error_context(matrix.from.tensor,
                     [&] { made.size() == 1 ? make(0) : pool_.parallel_for(std::ssize(made), make); });
  std::vector<Metric> metrics;
  metrics.reserve(made.size());
  for (std::optional<Metric>& metric : made) metrics.push_back(std::move(metric.value()));
  return metrics;
}

Metrics Curvature::metrics(int step, bool trellis) {
  const Step& own = graph_.steps[step];
  const Output& output = outputs_.at(step);
  if (factored_ != std::pair(output.input, trellis)) {
    input_metrics_.clear();
    const bool follows_route = own.active_experts > 0 && graph_.steps[own.inputs[0]].opcode == Opcode::kRoute;
    input_metrics_ = factor(step, output.input->hessians, follows_route,
                            trellis ? Metric::Side::kTrellisInputs : Metric::Side::kInputs);
    factored_ = {output.input, trellis};
  }
  const bool is_combined =
      own.active_experts > 0 && graph_.steps[graph_.readers_of(step).at(0)].opcode == Opcode::kCombine;
  output_metrics_ = factor(step, output.hessians, is_combined, Metric::Side::kOutputs);
  return {input_metrics_, output_metrics_};
}

double Curvature::loss(int step, int64_t tokens) {
  const Matrix& matrix = matrix_of(step);
  const Metrics both = metrics(step, /*trellis=*/false);
  const DerivedWeights weights = network_.weights(matrix);
  const int run = rows_in_run(matrix);
  const int64_t runs = ceil_div(matrix.rows, run);
  std::vector<double> losses(runs * matrix.copies);
  pool_.parallel_for(std::ssize(losses), [&](int64_t index) {
    const int64_t copy = index / runs, within = index % runs * run, first = copy * matrix.rows + within;
    const Floats values =
        weights.rows(static_cast<int>(first), static_cast<int>(std::min<int64_t>(run, matrix.rows - within)));
    for (int64_t row = 0; row < std::ssize(values) / matrix.columns; ++row) {
      const float* own = &values[row * matrix.columns];
      losses[index] += outputs_.at(step).energies[first + row] *
                       std::transform_reduce(own, own + matrix.columns, own, 0.0) / matrix.columns;
    }
    losses[index] *= both.inputs[copy].cost;
    if (!both.outputs.empty() && both.outputs[index].plain_cost > 0)
      losses[index] *= both.outputs[index].cost / both.outputs[index].plain_cost;
  });
  return kRelativeError * std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(2 * tokens);
}

}  // namespace hardwire
