#include "compiler/interpret/interpreter.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "compiler/interpret/mixture.h"
#include "compiler/interpret/recurrence.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

// A matrix that is not loaded is decoded so many rows at a time, so that a head is never whole in memory.
constexpr int kRowsAtOnce = 8192;

}  // namespace

Floats Operands::take(int index) {
  Floats* value = values_[index].value;
  if (values_[index].is_last_use && std::ranges::count(values_, value, &Operand::value) == 1) return std::move(*value);
  return *value;
}

FloatInterpreter::FloatInterpreter(const FloatNetwork& network, Section section, ThreadPool* pool)
    : network_(network),
      graph_(network.graph()),
      section_(section),
      pool_(pool),
      uses_(section.end - section.begin + 1) {
  for (int index = section.begin; index < section.end; ++index) {
    for (const int input : graph_.steps[index].inputs) ++uses_.at(input - section.begin + 1);
  }
}

void FloatInterpreter::load() {
  for (int index = section_.begin; index < section_.end; ++index) {
    const Step& step = graph_.steps[index];
    if (op_info(step.opcode).constant == ConstantKind::kGain) gains_.emplace(step.constant, gain_of(step));
    if (!step.has_matrix() || matrices_.contains(step.constant)) continue;
    FloatMatrix loaded{Floats(graph_.matrices[step.constant].weights()), network_.read_bias(step.constant)};
    network_.read_rows(step.constant, 0, loaded.weights);
    matrices_[step.constant] = std::move(loaded);
  }
}

Floats FloatInterpreter::run(const Batch& batch, Floats input, const StepHook& hook) const {
  const auto slot = [&](int step) { return step - section_.begin + 1; };
  std::vector<Floats> values(uses_.size());
  values.front() = std::move(input);
  std::vector<int> uses_left = uses_, chosen;
  for (int index = section_.begin; index < section_.end; ++index) {
    const Step& step = graph_.steps[index];
    Operands operands(chosen);
    for (const int source : step.inputs) operands.add(values[slot(source)], --uses_left[slot(source)] == 0);
    std::optional<Floats> given = hook ? hook(step, operands) : std::nullopt;
    values[slot(index)] = given ? std::move(*given) : execute(step, operands, batch);
    for (const int source : step.inputs) {
      if (uses_left[slot(source)] == 0) values[slot(source)] = Floats();
    }
  }
  return std::move(values.back());
}

Trace FloatInterpreter::trace(const Batch& batch, Floats input) const {
  Trace trace{{{section_.begin - 1, std::move(input)}}};
  std::vector<int> chosen;
  for (int index = section_.begin; index < section_.end; ++index) {
    const Step& step = graph_.steps[index];
    Operands operands(chosen);
    for (const int source : step.inputs) operands.add(trace.values.at(source), /*is_last_use=*/false);
    trace.values[index] = execute(step, operands, batch);
    trace.chosen[index] = step.active_experts > 0 ? chosen : std::vector<int>();
  }
  return trace;
}

Floats FloatInterpreter::execute(const Step& step, Operands& operands, const Batch& batch) const {
  switch (step.opcode) {
    case Opcode::kEmbed: return embed(step, batch.tokens);
    case Opcode::kNorm:
    case Opcode::kHeadNorm: return rms_norm(operands.take(0), gain_of(step), graph_.gains[step.constant].epsilon);
    case Opcode::kLinear: return linear(step, operands);
    case Opcode::kHead: return soft_cap(linear(step, operands), step.limit);
    case Opcode::kRope:
      return apply_rope(operands.take(0), step.width, graph_.rope_tables[step.constant].frequencies, batch.segments);
    case Opcode::kAttention:
      return causal_attention(step, operands[0], operands[1], operands[2], batch.segments, pool_, gain_of(step));
    case Opcode::kLatentAttention: {
      const LatentHeads heads(step, operands[0], operands[1], operands[2], operands[3]);
      return heads.latent_part(
          causal_attention(heads.step, heads.queries, heads.keys, heads.keys, batch.segments, pool_));
    }
    case Opcode::kConvolve: return causal_convolution(step, operands.take(0), gain_of(step), batch.segments);
    case Opcode::kGatedDelta:
      return delta_rule(step, {operands[0], operands[1], operands[2], operands[3], operands[4]}, gain_of(step),
                        batch.segments, pool_);
    case Opcode::kRoute:
      operands.chosen() = route_tokens(step, operands[1], graph_.steps[step.inputs[1]].width, gain_of(step));
      return operands.take(0);
    case Opcode::kCombine:
      return combine_experts(step, operands[0], operands[1], operands.chosen(),
                             operands.size() > 2 ? operands[2] : Floats());
    case Opcode::kSwiglu:
    case Opcode::kGeglu:
    case Opcode::kClampedSwiglu:
    case Opcode::kGlu: return apply_gate(step, operands[0], operands.take(1), pool_);
    case Opcode::kAdd: return add_values(operands.take(0), operands[1]);
    // Floats need no rounding, and every step here computes its whole result, with no dies to join.
    case Opcode::kQuantize:
    case Opcode::kAllReduce:
    case Opcode::kAllGather:
    case Opcode::kAllToAll:
    case Opcode::kExchange: return operands.take(0);
    case Opcode::kSample:
    case Opcode::kSquaredRelu:
    case Opcode::kStateSpace:
    case Opcode::kSelectPositions: break;
  }
  throw InputError(fmt::format("{}: the op {} has no float values", step.name, op_info(step.opcode).name),
                   "time the model from its shape, with `hardwire sim`");
}

const float* FloatInterpreter::rows_of(int index, int first, int64_t count, Floats& scratch) const {
  const int64_t columns = graph_.matrices[index].columns;
  if (matrices_.contains(index)) return &matrices_.at(index).weights[first * columns];
  scratch.resize(count * columns);
  network_.read_rows(index, first, scratch);
  return scratch.data();
}

Floats FloatInterpreter::embed(const Step& step, std::span<const int> tokens) const {
  const int vocabulary = graph_.matrices[step.constant].rows;
  Floats result, scratch;
  result.reserve(tokens.size() * step.width);
  for (const int token : tokens) {
    if (token < 0 || token >= vocabulary) {
      throw InputError(fmt::format("the token id {} is outside the model's 0 to {}", token, vocabulary - 1));
    }
    const float* row = rows_of(step.constant, token, 1, scratch);
    result.insert(result.end(), row, row + step.width);
  }
  return result;
}

Floats FloatInterpreter::linear(const Step& step, const Operands& operands) const {
  const Matrix& matrix = graph_.matrices[step.constant];
  const Floats bias =
      matrices_.contains(step.constant) ? matrices_.at(step.constant).bias : network_.read_bias(step.constant);
  if (matrix.copies == 1) return multiply(step, 0, step.width, operands[0], bias);

  const int width = graph_.steps[step.inputs[0]].width;
  const CopyUses uses(matrix, operands[0], width, step.active_experts > 0 ? operands.chosen() : std::span<const int>());
  Floats result(operands[0].size() / width * step.width);
  for (int copy = 0; copy < matrix.copies; ++copy) {
    const Floats outputs = multiply(step, copy, matrix.rows, uses.inputs(copy), bias);
    for (auto next = outputs.begin(); const int64_t place : uses.places(copy)) {
      std::copy_n(next, matrix.rows, &result[place * matrix.rows]);
      next += matrix.rows;
    }
  }
  return result;
}

Floats FloatInterpreter::multiply(const Step& step, int copy, int rows, const Floats& input, const Floats& bias) const {
  const Matrix& matrix = graph_.matrices[step.constant];
  const int top = copy * matrix.rows;
  const MatrixView tokens{input.data(), std::ssize(input) / matrix.columns, matrix.columns};
  Floats result(tokens.rows * rows), scratch;
  if (result.empty()) return result;
  for (int64_t token = 0; token < tokens.rows && !bias.empty(); ++token)
    std::copy_n(&bias[top], rows, &result[token * rows]);
  for (int first = 0; first < rows; first += kRowsAtOnce) {
    const int count = std::min(kRowsAtOnce, rows - first);
    const MatrixView weights{rows_of(step.constant, top + first, count, scratch), count, matrix.columns};
    matmul(tokens, weights.transpose(), &result[first], rows, pool_, 1, 1);
  }
  return result;
}

Floats FloatInterpreter::gain_of(const Step& step) const {
  if (step.constant < 0 || step.centers) return {};
  return gains_.contains(step.constant) ? gains_.at(step.constant) : network_.read_gain(step.constant);
}

}  // namespace hardwire
