#include "compiler/quantize/calibration.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>

#include "compiler/quantize/activations.h"
#include "compiler/quantize/balancing.h"
#include "compiler/quantize/curvature.h"
#include "compiler/quantize/distribution.h"
#include "compiler/quantize/exact_grid.h"
#include "compiler/quantize/stream.h"
#include "compiler/quantize/text.h"
#include "models/support/hash.h"
#include "models/support/progress.h"

namespace hardwire {
namespace {

constexpr Basis kRotated{.fold_gains = true, .rotate = true};
constexpr double kRotationGain = 0.01;  // The KL that rotation is assumed to save in rounding weights to 4 bits.
constexpr int kSequencesAtOnce = 4;

// A record's name in one basis.
std::string in_basis(const Graph& graph, const std::string& name) {
  const Basis basis = basis_of(graph.matrices);
  return fmt::format("{}.{}", basis.rotate ? "rotated" : basis.fold_gains ? "folded" : "own", name);
}

std::string numbered(const Graph& graph, const char* name, int section) {
  return in_basis(graph, fmt::format("{}.{}", name, section));
}

// Names all that a matrix's result depends on, beyond the work folder's inputs and the basis.
std::string rounded_name(const Graph& graph, const Matrix& matrix) {
  std::string key = fmt::format("{} {}", matrix.from.scale, matrix.trellis);
  for (const int bits : matrix.planes) key += fmt::format(" {}", bits);
  return in_basis(graph, matrix.name + "." + hash_text(key));
}

bool has_grid(const CheckpointNetwork& network) {
  return std::ranges::any_of(network.graph().matrices,
                             [&](const Matrix& matrix) { return seems_on_grid(network.weights(matrix)); });
}

}  // namespace

Calibration::Calibration(const Model& model, const QuantizeOptions& options)
    : checkpoint_(model),
      length_(sequence_length(model.shape)),
      seed_(options.seed),
      moves_biases_(options.moves_biases),
      pool_(options.threads),
      work_(model, options) {
  // Every step allocates megabytes. Unless the heap keeps them, a sixth of the time goes into page faults.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 512 << 20);
  if (options.calibration) tokens_ = cut_text(model, *options.calibration, options.tokens);
  const WorkFolder::Lock lock = work_.lock();
  if (work_.load("tokens", tokens_)) return;
  if (tokens_.empty())
    tokens_ = sample_text(model, sequences_to_sample(model.shape, options.tokens), options.seed, pool_);
  work_.save_text(decode_text(model, tokens_));
  work_.save("tokens", tokens_);
}

std::optional<CheckpointNetwork> Calibration::network_in(Basis basis) {
  const std::optional<Graph> graph = graph_of(checkpoint_.shape(), basis);
  if (!graph) return std::nullopt;
  const std::string record = in_basis(*graph, "balance");
  std::vector<char> bytes;
  if (!work_.load(record, bytes)) {
    const auto tokens =
        std::span(tokens_).first(std::min<size_t>(tokens_.size(), size_t{kShortTextSequences} * length_));
    bytes = to_bytes(measure_balance({checkpoint_, *graph}, tokens, length_, pool_, moves_biases_));
    work_.save(record, bytes);
  }
  return CheckpointNetwork(checkpoint_, *graph, balance_from(bytes));
}

// Rotation spreads large channels, which helps the weights. But it needs the gains folded, and a gain that suppresses a
// massive channel then leaves the other activations no precision. So the rounding of activations is tried in both
// bases.
Basis Calibration::choose_basis(int bits) {
  const CheckpointNetwork exact(checkpoint_);
  // Another basis would take a matrix off MXFP4's grid.
  if (has_grid(exact) || !graph_of(checkpoint_.shape(), kRotated)) return {};
  std::vector<double> losses;
  if (!work_.load("bases", losses)) {
    const Segment sequence{length_};
    const auto logits = [&](const CheckpointNetwork& network, const StepHook& hook) {
      return FloatInterpreter(network, network.graph().whole(), &pool_)
          .run({{&sequence, 1}, std::span(tokens_).last(length_)}, {}, hook);
    };
    const Floats expected = logits(exact, {});
    for (const Basis basis : {Basis(), kRotated})
      losses.push_back(
          mean_divergence(expected, logits(network_in(basis).value(), round_matrix_inputs), length_, pool_));
    work_.save("bases", losses);
  }
  return losses[1] < losses[0] + expected_loss(kRotationGain, bits, /*trellis=*/false) ? kRotated : Basis();
}

Recipe Calibration::choose_recipe(const Architecture& arch) {
  const WorkFolder::Lock lock = work_.lock();
  const auto& weights = arch.weights;
  const int bits = weights.budget_bits > kNoBudget ? static_cast<int>(weights.budget_bits) : weights.bits;
  const Basis basis = choose_basis(bits);
  const CheckpointNetwork network = network_in(basis).value();
  const std::vector<Matrix>& matrices = network.graph().matrices;
  const std::vector<double> losses = measure(network);
  std::vector<size_t> order(matrices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](size_t index) { return -losses[index] / static_cast<double>(matrices[index].weights()); });
  Recipe recipe{basis.fold_gains, basis.rotate};
  for (const size_t index : order) {
    recipe.most_sensitive.push_back(matrices[index].name);
    recipe.losses.push_back(losses[index]);
    if (!basis.rotate && seems_on_grid(network.weights(matrices[index])))
      recipe.on_grid.push_back(matrices[index].name);
  }
  return recipe;
}

// The streams before all the sections would not fit in memory at full size, so they wait in the work folder.
Floats Calibration::stream_before(const CheckpointNetwork& network, int section) {
  const Graph& graph = network.graph();
  const StreamRunner runner(network, length_, pool_);
  Floats stream;
  int reached = section;
  while (reached > 1 && !work_.load(numbered(graph, "stream", reached), stream)) --reached;
  if (reached == 1) stream = runner.embed(tokens_);
  Progress progress("running the text", section - 1, reached - 1);
  while (reached < section) {
    runner.run(runner.load(network.sections().all()[reached]), stream);
    work_.save(numbered(graph, "stream", ++reached), stream);
    progress.advance();
  }
  return stream;
}

// Takes the gradient by a section's result, or none for the head, to the gradient by its input.
Floats Calibration::backpropagate(const CheckpointNetwork& network, int section, Floats gradient,
                                  Curvature& curvature) {
  const Floats stream = stream_before(network, section);
  const Section steps = network.sections().all()[section];
  FloatInterpreter interpreter(network, steps, &pool_);
  interpreter.load();
  const bool is_head = gradient.empty();
  gradient.resize(stream.size());
  Random random(seed_);
  const int64_t sequence_size = int64_t{length_} * network.sections().stream_width;
  const int64_t batch_size = sequence_size * (is_head ? 1 : kSequencesAtOnce);
  for (int64_t first = 0; first < std::ssize(stream); first += batch_size) {
    const int64_t end = std::min(first + batch_size, std::ssize(stream));
    const std::vector<Segment> segments((end - first) / sequence_size, {length_});
    const Trace trace = interpreter.trace({segments}, {stream.begin() + first, stream.begin() + end});
    const std::map<int, Floats> gradients =
        interpreter.backpropagate({segments}, trace,
                                  is_head ? fisher_gradients(trace.values.at(steps.end - 1), length_, random, pool_)
                                          : Floats(gradient.begin() + first, gradient.begin() + end));
    curvature.add(trace, gradients);
    std::ranges::copy(gradients.at(steps.begin - 1), gradient.begin() + first);
  }
  return gradient;
}

std::vector<double> Calibration::measure(const CheckpointNetwork& network) {
  const Graph& graph = network.graph();
  const std::vector<Section> sections = network.sections().all();
  const std::string record = in_basis(graph, "progress");
  std::vector<int> left = {static_cast<int>(sections.size())};
  std::vector<double> losses(graph.matrices.size());
  Floats gradient;
  if (!work_.load(record, left, losses, gradient)) stream_before(network, left[0] - 1);

  const int64_t total = graph.weights_in(graph.whole());
  Progress progress("measuring sensitivity", total,
                    total - graph.weights_in({0, left[0] == 0 ? 0 : sections[left[0] - 1].end}));
  while (left[0] > 0) {
    const int section = --left[0];
    Curvature curvature(network, sections[section], pool_);
    if (section == 0) {
      curvature.add(tokens_, std::exchange(gradient, {}));
    } else {
      gradient = backpropagate(network, section, std::move(gradient), curvature);
    }
    for (int step = sections[section].begin; step < sections[section].end; ++step) {
      if (graph.steps[step].has_matrix())
        losses[graph.steps[step].constant] += curvature.loss(step, std::ssize(tokens_));
    }
    work_.save(numbered(graph, "curvature", section), curvature.save());
    work_.save(record, left, losses, gradient);
    work_.remove(numbered(graph, "stream", section));
    progress.advance(graph.weights_in(sections[section]));
  }
  return losses;
}

void Calibration::write_matrices(const CheckpointNetwork& network, const Program& program, RomWriter& rom) {
  const Graph& graph = network.graph();
  measure(network);
  Progress progress("rounding", graph.weights_in(graph.whole()));
  std::vector<bool> written(program.matrices.size());
  for (int section = 0; const Section steps : network.sections().all()) {
    std::optional<Curvature> curvature;
    const auto metrics_of = [&](int step, bool trellis) {
      // Errors that are compensated for one use of a matrix would grow for the others.
      if (graph.shares_constant(graph.steps[step])) return Metrics();
      if (!curvature) {
        const std::string name = numbered(graph, "curvature", section);
        Floats record;
        if (!work_.load(name, record)) {  // It was damaged.
          work_.remove(in_basis(graph, "progress"));
          measure(network);
          work_.load(name, record);
        }
        curvature.emplace(network, steps, pool_).load(record);
      }
      return curvature->metrics(step, trellis);
    };
    for (int step = steps.begin; step < steps.end; ++step) {
      if (!graph.steps[step].has_matrix()) continue;
      const auto matrix =
          std::ranges::find(program.matrices, graph.matrices[graph.steps[step].constant].name, &Matrix::name);
      const auto index = static_cast<int>(matrix - program.matrices.begin());
      if (written.at(index)) continue;
      QuantizedMatrix made(*matrix);
      const std::string name = rounded_name(graph, *matrix);
      if (!work_.load(name, made.levels, made.codes, made.scales, made.factors, made.biases)) {
        made = round_calibrated(network.weights(*matrix), metrics_of(step, matrix->trellis), pool_);
        work_.save(name, made.levels, made.codes, made.scales, made.factors, made.biases);
      }
      rom.write(index, made);
      written[index] = true;
      progress.advance(matrix->weights());
    }
    ++section;
  }
}

}  // namespace hardwire
