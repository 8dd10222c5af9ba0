// Backpropagation through a section. Calibration learns from the gradients how each rounding error reaches the output.
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "compiler/interpret/interpreter.h"
#include "compiler/interpret/mixture.h"
#include "compiler/interpret/recurrence.h"

namespace hardwire {
namespace {

using Array = Eigen::Map<Eigen::ArrayXf>;
using ConstArray = Eigen::Map<const Eigen::ArrayXf>;

constexpr int64_t kQueriesAtOnce = 64;

Array as_array(Floats& values) { return {values.data(), std::ssize(values)}; }
ConstArray as_array(const Floats& values) { return {values.data(), std::ssize(values)}; }

Floats norm_gradient(const Floats& input, Floats gradient, const Floats& gain, double epsilon) {
  const int64_t width = std::ssize(gain);
  for (int64_t first = 0; first < std::ssize(input); first += width) {
    const ConstArray x(&input[first], width);
    Array g(&gradient[first], width);
    const auto square = static_cast<float>(x.cast<double>().square().mean() + epsilon);
    g *= as_array(gain);
    g = (g - x * ((g * x).mean() / square)) / std::sqrt(square);
  }
  return gradient;
}

// Each output depends on one gate and one up value, so a central difference gives the slopes of every kind of gate.
// The commonest has its formula, which is four times as quick.
std::vector<Floats> gate_gradients(const Step& step, const Floats& gates, const Floats& ups, const Floats& gradient,
                                   ThreadPool* pool) {
  std::vector<Floats> gradients = {Floats(gates.size()), Floats(ups.size())};
  const int64_t tokens = std::ssize(ups) / step.width;
  for_each_index(pool, tokens, [&](int64_t token) {
    if (step.opcode == Opcode::kSwiglu) {
      const int64_t at = token * step.width;
      const ConstArray gate(&gates[at], step.width), up(&ups[at], step.width), by_result(&gradient[at], step.width);
      const Eigen::ArrayXf open = 1 / (1 + (-gate).min(60.0F).exp());
      Array(&gradients[0][at], step.width) = by_result * up * open * (1 + gate * (1 - open));
      Array(&gradients[1][at], step.width) = by_result * gate * open;
      return;
    }
    for (int input = 0; input < 2; ++input) {
      const auto row = [&](const Floats& all) {
        const int64_t size = std::ssize(all) / tokens;
        return Floats(all.begin() + token * size, all.begin() + (token + 1) * size);
      };
      const Floats own = row(input == 0 ? gates : ups);
      const Eigen::ArrayXf reach = (1 + as_array(own).abs()) / 256;
      const auto moved = [&](float sign) {
        Floats values = own;
        as_array(values) += sign * reach;
        return input == 0 ? apply_gate(step, values, row(ups), nullptr) : apply_gate(step, row(gates), values, nullptr);
      };
      const Eigen::ArrayXf change = (as_array(moved(1)) - as_array(moved(-1))) * as_array(row(gradient)) / 2;
      Array result(&gradients[input][token * reach.size()], reach.size());
      if (reach.size() == change.size()) {
        result = change / reach;
      } else {
        result = change.sum() / reach;
      }
    }
  });
  return gradients;
}

struct AttentionInputs {
  const Floats &queries, &keys, &values;
};

// Adds the gradients of one query head of one segment, whose rows start at `first`.
void add_head_gradients(const Step& step, const AttentionInputs& inputs, const Floats& gradient, int64_t first,
                        int64_t tokens, int64_t head, std::optional<float> sink, std::vector<Floats>& gradients) {
  const int64_t kv_width = std::ssize(inputs.keys) / (std::ssize(inputs.queries) / step.width), size = step.head_dim;
  const auto scale = static_cast<float>(step.score_scale), limit = static_cast<float>(step.limit * step.score_unit);
  for (int64_t done = 0; done < tokens; done += kQueriesAtOnce) {
    const int64_t rows = std::min(kQueriesAtOnce, tokens - done), seen = done + rows;
    const int64_t query_at = (first + done) * step.width + head * size;
    const int64_t kv_at = first * kv_width + head / (step.width / kv_width) * size;
    const MatrixView queries{&inputs.queries[query_at], rows, size, step.width};
    const MatrixView results{&gradient[query_at], rows, size, step.width};
    const MatrixView keys{&inputs.keys[kv_at], seen, size, kv_width},
        values{&inputs.values[kv_at], seen, size, kv_width};

    Floats scores(rows * seen), slopes(scores.size());
    matmul(queries, keys.transpose(), scores.data(), seen, nullptr, scale);
    matmul(results, values.transpose(), slopes.data(), seen);
    Floats weights = scores;
    for (int64_t row = 0; row < rows; ++row) {
      softmax(std::span(weights).subspan(row * seen, seen), step.first_visible(static_cast<int>(done + row)),
              done + row + 1, limit, sink);
      Array weight(&weights[row * seen], seen), slope(&slopes[row * seen], seen);
      weight = (weight < 1e-12F).select(0, weight);  // Products of smaller weights would be denormal, and slow.
      slope = weight * (slope - (weight * slope).sum());
    }
    if (limit > 0) as_array(slopes) *= 1 - (as_array(scores) / limit).tanh().square();
    const MatrixView by_score{slopes.data(), rows, seen};
    matmul(by_score, keys, &gradients[0][query_at], step.width, nullptr, scale);
    matmul(by_score.transpose(), queries, &gradients[1][kv_at], kv_width, nullptr, scale, 1);
    matmul(MatrixView{weights.data(), rows, seen}.transpose(), results, &gradients[2][kv_at], kv_width, nullptr, 1, 1);
  }
}

std::vector<Floats> attention_gradients(const Step& step, const AttentionInputs& inputs, const Floats& gradient,
                                        std::span<const Segment> segments, const Floats& sinks, ThreadPool* pool) {
  std::vector<Floats> gradients = {Floats(inputs.queries.size()), Floats(inputs.keys.size()),
                                   Floats(inputs.keys.size())};
  for_each_index(pool, std::ssize(segments), [&](int64_t segment) {
    int64_t first = 0;
    for (const Segment& earlier : segments.first(segment)) first += earlier.tokens;
    for (int64_t head = 0; head < step.width / step.head_dim; ++head) {
      std::optional<float> sink;
      if (!sinks.empty()) sink = static_cast<float>(sinks[head] * step.score_unit);
      add_head_gradients(step, inputs, gradient, first, segments[segment].tokens, head, sink, gradients);
    }
  });
  return gradients;
}

std::vector<Floats> latent_gradients(const LatentHeads& heads, const Floats& gradient,
                                     std::span<const Segment> segments, ThreadPool* pool) {
  const int size = heads.step.head_dim;
  Floats padded(heads.queries.size());
  for (size_t head = 0; head < padded.size() / size; ++head)
    std::copy_n(&gradient[head * heads.rank], heads.rank, &padded[head * size]);
  const std::vector<Floats> joined =
      attention_gradients(heads.step, {heads.queries, heads.keys, heads.keys}, padded, segments, {}, pool);
  std::vector<Floats> gradients;
  for (const Floats& whole : {joined[0], add_values(joined[1], joined[2])}) {
    gradients.push_back(heads.latent_part(whole));
    Floats& rotated = gradients.emplace_back();
    for (auto head = whole.begin(); head != whole.end(); head += size)
      rotated.insert(rotated.end(), head + heads.rank, head + size);
  }
  return gradients;
}

}  // namespace

std::map<int, Floats> FloatInterpreter::backpropagate(const Batch& batch, const Trace& trace, Floats gradient) const {
  std::map<int, Floats> gradients;
  gradients[section_.end - 1] = std::move(gradient);
  for (int index = section_.end - 1; index >= section_.begin; --index) {
    Floats& own = gradients[index];
    own.resize(trace.values.at(index).size());
    for (size_t input = 0; Floats & part : gradients_of(index, batch, trace, own)) {
      Floats& sum = gradients[graph_.steps[index].inputs[input++]];
      sum = sum.empty() ? std::move(part) : add_values(std::move(sum), part);
    }
  }
  return gradients;
}

std::vector<Floats> FloatInterpreter::gradients_of(int index, const Batch& batch, const Trace& trace,
                                                   const Floats& gradient) const {
  const Step& step = graph_.steps[index];
  const auto in = [&](int input) -> const Floats& { return trace.values.at(step.inputs[input]); };
  switch (step.opcode) {
    case Opcode::kEmbed: return {};
    case Opcode::kNorm:
    case Opcode::kHeadNorm: return {norm_gradient(in(0), gradient, gain_of(step), graph_.gains[step.constant].epsilon)};
    case Opcode::kLinear: return {linear_gradient(step, gradient, trace.chosen.at(index))};
    case Opcode::kHead: {
      if (step.limit == 0) return {linear_gradient(step, gradient, {})};
      Floats uncapped = gradient;
      as_array(uncapped) *= 1 - (as_array(trace.values.at(index)) / static_cast<float>(step.limit)).square();
      return {linear_gradient(step, uncapped, {})};
    }
    case Opcode::kRope: {
      std::vector<double> backwards = graph_.rope_tables[step.constant].frequencies;
      for (double& frequency : backwards) frequency = -frequency;
      return {apply_rope(gradient, step.width, backwards, batch.segments)};
    }
    case Opcode::kAttention:
      return attention_gradients(step, {in(0), in(1), in(2)}, gradient, batch.segments, gain_of(step), pool_);
    case Opcode::kLatentAttention:
      return latent_gradients({step, in(0), in(1), in(2), in(3)}, gradient, batch.segments, pool_);
    case Opcode::kConvolve: return {convolution_gradient(step, in(0), gradient, gain_of(step), batch.segments)};
    case Opcode::kGatedDelta:
      return delta_gradients(step, {in(0), in(1), in(2), in(3), in(4)}, gradient, gain_of(step), batch.segments, pool_);
    case Opcode::kCombine: {
      std::vector<Floats> gradients = combine_gradients(step, in(0), in(1), trace.chosen.at(index), gradient);
      if (step.inputs.size() > 2) gradients.push_back(gradient);
      return gradients;
    }
    case Opcode::kSwiglu:
    case Opcode::kGeglu:
    case Opcode::kClampedSwiglu:
    case Opcode::kGlu: return gate_gradients(step, in(0), in(1), gradient, pool_);
    case Opcode::kAdd: return {gradient, gradient};
    case Opcode::kRoute:
    case Opcode::kQuantize:
    case Opcode::kAllReduce:
    case Opcode::kAllGather:
    case Opcode::kAllToAll:
    case Opcode::kExchange: return {gradient};
    case Opcode::kSample:
    case Opcode::kSquaredRelu:
    case Opcode::kStateSpace:
    case Opcode::kSelectPositions: break;
  }
  throw std::logic_error(step.name + " has no float values, and so no gradient");
}

Floats FloatInterpreter::linear_gradient(const Step& step, const Floats& gradient, std::span<const int> chosen) const {
  const Matrix& matrix = graph_.matrices[step.constant];
  const Floats& weights = matrices_.at(step.constant).weights;
  const int width = graph_.steps[step.inputs[0]].width;
  const auto by_inputs = [&](const Floats& outputs, int64_t copy) {
    const int64_t rows = std::ssize(outputs) / matrix.rows;
    Floats inputs(rows * matrix.columns);
    matmul({outputs.data(), rows, matrix.rows},
           {&weights[copy * matrix.rows * matrix.columns], matrix.rows, matrix.columns}, inputs.data(), matrix.columns,
           pool_);
    return inputs;
  };
  if (matrix.copies == 1) return by_inputs(gradient, 0);

  Floats result(gradient.size() / step.width * width);
  const CopyUses uses(matrix, result, width, chosen);
  for (int copy = 0; copy < matrix.copies; ++copy)
    uses.add_to_inputs(copy, by_inputs(uses.outputs(copy, gradient), copy), result);
  return result;
}

}  // namespace hardwire
