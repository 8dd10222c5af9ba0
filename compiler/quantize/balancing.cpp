#include "compiler/quantize/balancing.h"

#include <fmt/core.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "compiler/interpret/mixture.h"
#include "compiler/quantize/channels.h"
#include "compiler/quantize/exact_grid.h"
#include "compiler/quantize/key_balancing.h"
#include "models/support/error.h"
#include "models/support/progress.h"

namespace hardwire {
namespace {

using Rows = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Row = Eigen::Array<double, 1, Eigen::Dynamic>;

constexpr int kSampledRows = 256;
constexpr double kLargestFactor = 4096;
constexpr double kLeastImportance = 0.25;  // Over the median. A short text misses channels that are seldom active.

// The power of a channel's importance, its activation times its weights, that is left in the weights. It is fitted.
constexpr double kIntoWeights = 0.4;

Rows squares_of(const Floats& values, int64_t width) {
  using FloatRows = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return Eigen::Map<const FloatRows>(values.data(), std::ssize(values) / width, width).cast<double>().square();
}

// The mean of the rows, each divided by its own mean under `weights`, so that no large row outweighs the others.
Row mean_share(const Rows& squares, const Row& weights) {
  Row sum = Row::Zero(squares.cols());
  for (const auto& row : squares.rowwise()) {
    if (const double mean = (row * weights).mean(); std::isnormal(mean)) sum += row / mean;
  }
  return sum / std::max<double>(static_cast<double>(squares.rows()), 1);
}

double median_of(Row values) {
  auto* end = std::partition(values.data(), values.data() + values.size(), [](double value) { return value > 0; });
  if (end == values.data()) return 1;
  auto* middle = values.data() + (end - values.data()) / 2;
  std::nth_element(values.data(), middle, end);
  return *middle;
}

Row over_median(const Row& values, double least) { return (values / median_of(values)).max(least); }

// Each column's mean square, apart from the sizes of the rows, by Sinkhorn's iteration.
Row column_energies(const DerivedWeights& weights, int copy) {
  const Matrix& matrix = weights.matrix();
  const int count = std::min(matrix.rows, kSampledRows);
  Floats sample(int64_t{count} * matrix.columns);
  for (int64_t i = 0; i < count; ++i) {
    weights.read_rows(static_cast<int>(int64_t{copy} * matrix.rows + i * matrix.rows / count),
                      std::span(sample).subspan(i * matrix.columns, matrix.columns));
  }
  const Rows squares = squares_of(sample, matrix.columns);
  Row energies = Row::Ones(matrix.columns);
  for (int round = 0; round < 3; ++round)
    energies = over_median(mean_share(squares, 1 / energies), 1 / (kLargestFactor * kLargestFactor));
  return energies;
}

// Balances the channels of one kQuantize step against the columns of the matrices that read it.
class InputBalancer {
 public:
  InputBalancer(const CheckpointNetwork& network, int step, const Trace& trace, ThreadPool& pool)
      : network_(network),
        graph_(network.graph()),
        index_(step),
        step_(graph_.steps[step]),
        trace_(trace),
        pool_(pool) {}

  void add_to(Balance& balance, bool moves_biases) {
    if (!find_readers(index_)) return;
    const Matrix& first = *readers_.front();
    const int channels = step_.active_experts > 0 ? first.copies * first.columns : step_.width;
    const std::optional<ChannelSource> source = source_of(graph_, step_.inputs[0], channels);
    if (!source) return;
    if (source->attention != nullptr && source->step->has_matrix()) prepare_values(*source, balance, moves_biases);

    const Row weights = weight_energies(channels);
    const Row inputs = input_energies(weights);
    Row pooled_weights = Row::Zero(source->output_count), importance = pooled_weights;
    for (int channel = 0; channel < channels; ++channel) {
      pooled_weights[source->outputs[channel]] += weights[channel];
      importance[source->outputs[channel]] += weights[channel] * inputs[channel];
    }
    // Scaling a channel up and its columns down changes neither its importance, nor so the balanced network.
    const Row factors = (over_median(pooled_weights, 0) /
                         over_median(importance, kLeastImportance * kLeastImportance).pow(kIntoWeights))
                            .sqrt()
                            .max(1 / kLargestFactor)
                            .min(kLargestFactor);
    source->scale(graph_, {factors.begin(), factors.end()}, balance);
    Floats columns;
    for (const int output : source->outputs) columns.push_back(static_cast<float>(1 / factors[output]));
    for (const Matrix* reader : readers_) balance.constants[reader->name].columns = columns;
  }

 private:
  // False if any reader could not take a factor on its columns.
  bool find_readers(int step) {
    return std::ranges::all_of(graph_.readers_of(step),
                               [&](int index) {
                                 const Step& reader = graph_.steps[index];
                                 if (reader.opcode == Opcode::kRoute) return find_readers(index);
                                 if (!reader.has_matrix() || graph_.shares_constant(reader)) return false;
                                 readers_.push_back(&graph_.matrices[reader.constant]);
                                 return !seems_on_grid(network_.weights(*readers_.back()));
                               }) &&
           !readers_.empty();
  }

  // A rotation of each head's values can be undone in the matrix after the attention. And since softmax's weights sum
  // to one, the values' bias can move into that matrix's.
  void prepare_values(const ChannelSource& source, Balance& balance, bool moves_biases) {
    const Step& attention = *source.attention;
    const Matrix &writer = graph_.matrices[source.step->constant], &reader = *readers_.front();
    if (&graph_.steps[step_.inputs[0]] != &attention || &graph_.steps[attention.inputs[2]] != source.step ||
        readers_.size() > 1 || reader.copies > 1 || writer.copies > 1 || seems_on_grid(network_.weights(writer))) {
      return;
    }
    Rebalance &of_writer = balance.constants[writer.name], &of_reader = balance.constants[reader.name];
    of_writer.row_head = of_reader.column_head = attention.head_dim;
    if (!moves_biases || writer.from.bias.empty() || reader.from.bias.empty() || attention.constant >= 0) return;
    const Floats bias = network_.weights(writer).bias(), weights = network_.weights(reader).rows(0, reader.rows);
    for (const float value : bias) of_writer.bias_shift.push_back(-value);
    for (const int output : source.outputs) moved_bias_.push_back(bias[output]);
    for (auto row = weights.begin(); row != weights.end(); row += reader.columns)
      of_reader.bias_shift.push_back(
          static_cast<float>(std::inner_product(row, row + reader.columns, moved_bias_.begin(), 0.0)));
  }

  Row weight_energies(int channels) const {
    Row sums = Row::Zero(channels);
    for (const Matrix* reader : readers_) {
      const DerivedWeights weights = network_.weights(*reader);
      std::vector<Row> copies(reader->copies);
      pool_.parallel_for(reader->copies,
                         [&](int64_t copy) { copies[copy] = column_energies(weights, static_cast<int>(copy)); });
      for (int64_t copy = 0; copy < reader->copies; ++copy)
        sums.segment(copy * reader->columns % channels, reader->columns) += copies[copy] * reader->rows;
    }
    return sums;
  }

  Row input_energies(const Row& weights) const {
    Floats inputs = trace_.values.at(index_);
    for (size_t i = 0; !moved_bias_.empty() && i < inputs.size(); ++i) inputs[i] -= moved_bias_[i % moved_bias_.size()];
    if (step_.active_experts == 0) return mean_share(squares_of(inputs, step_.width), weights);
    const Matrix& reader = *readers_.front();
    const CopyUses uses(reader, inputs, step_.width, trace_.chosen.at(index_));
    Row energies(weights.size());
    for (int copy = 0; copy < reader.copies; ++copy) {
      const int64_t first = int64_t{copy} * reader.columns;
      energies.segment(first, reader.columns) =
          mean_share(squares_of(uses.inputs(copy), reader.columns), weights.segment(first, reader.columns));
    }
    return energies;
  }

  const CheckpointNetwork& network_;
  const Graph& graph_;
  int index_;
  const Step& step_;
  const Trace& trace_;
  ThreadPool& pool_;
  std::vector<const Matrix*> readers_;
  Floats moved_bias_;  // For each channel, or empty.
};

// Softmax ignores what all the head's rows have in common, unless the logits are capped.
void center_head(const CheckpointNetwork& network, Balance& balance) {
  const Step& step = network.graph().steps.back();
  const Matrix& head = network.graph().matrices[step.constant];
  const DerivedWeights weights = network.weights(head);
  if (step.limit != 0 || network.graph().shares_constant(step) || seems_on_grid(weights)) return;
  Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(head.columns);
  for (int row = 0; row < head.rows; ++row)
    sum += Eigen::Map<const Eigen::ArrayXf>(weights.rows(row, 1).data(), head.columns).cast<double>();
  sum /= head.rows;
  balance.constants[head.name].center.assign(sum.begin(), sum.end());
}

// Values so far beyond the chip's range come from a damaged tensor, and would soon overflow a float.
void check_size(const CheckpointNetwork& network, const Step& step, const Floats& values) {
  const auto is_sane = [](float value) { return std::abs(value) < 1e12F; };
  const auto wild = std::ranges::find_if_not(values, is_sane);
  if (wild == values.end()) return;
  std::string source = step.name;
  if (step.has_matrix()) {
    const Derivation& from = network.graph().matrices[step.constant].from;
    source = std::ranges::all_of(network.read_bias(step.constant), is_sane) ? from.tensor : from.bias;
  } else if (step.opcode == Opcode::kNorm || step.opcode == Opcode::kHeadNorm) {
    if (const std::string& tensor = network.graph().gains[step.constant].from.tensor; !tensor.empty()) source = tensor;
  }
  throw InputError(fmt::format("{}: a result of {:g} does not fit the chip's format, whose limit is {:g}", source,
                               *wild, to_real(kWideMax)),
                   "check the checkpoint for damaged or non-finite values");
}

}  // namespace

Balance measure_balance(const CheckpointNetwork& network, std::span<const int> tokens, int length, ThreadPool& pool,
                        bool moves_biases) {
  const Graph& graph = network.graph();
  const Sections& sections = network.sections();
  const std::vector<Segment> segments(tokens.size() / length, {length});
  std::vector<Section> all = sections.layers;
  all.push_back({sections.head.begin, sections.head.end - 1});  // The logits are not needed.
  Progress progress("balancing channels", std::ssize(all));
  Balance balance;
  Floats stream = FloatInterpreter(network, sections.embedding, &pool).run({.tokens = tokens});
  check_size(network, graph.steps.front(), stream);
  for (const Section section : all) {
    Trace trace = FloatInterpreter(network, section, &pool).trace({segments}, std::move(stream));
    for (int index = section.begin; index < section.end; ++index) {
      const Step& step = graph.steps[index];
      check_size(network, step, trace.values.at(index));
      if (step.opcode == Opcode::kQuantize) InputBalancer(network, index, trace, pool).add_to(balance, moves_biases);
      if (step.opcode == Opcode::kAttention) balance_keys(network, step, trace, length, balance);
    }
    stream = std::move(trace.values.at(section.end - 1));
    progress.advance();
  }
  center_head(network, balance);
  return balance;
}

}  // namespace hardwire
