// Chooses a recipe by trying each basis, in one pass over the layers.
//
// Part of the text gives Hessians. Another part, the held-out text, runs through the float model (the baseline) and
// through the model as each basis would quantise it (the candidates). At each layer a branch also leaves the baseline,
// with that one layer quantised. The branch's KL divergence is split among the layer's matrices by the error that each
// matrix causes, which gives their sensitivity.
#include <algorithm>
#include <deque>
#include <iterator>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "compiler/quantize/activations.h"
#include "compiler/quantize/calibration.h"
#include "compiler/quantize/exact_grid.h"
#include "compiler/quantize/hessians.h"
#include "compiler/quantize/rounding.h"
#include "compiler/quantize/text.h"
#include "models/isa/slicing.h"
#include "models/support/progress.h"

namespace hardwire {
namespace {

// The checkpoint's own basis is first, and every network has it.
constexpr Basis kBases[] = {{false, false}, {true, false}, {true, true}};

// Of the text's sequences, one in so many gives Hessians, and one in so many is held out.
constexpr int kHessianEvery = 4, kHeldOutEvery = 16;

class RecipeSearch {
 public:
  RecipeSearch(Calibration& calibration, const Architecture& arch)
      : calibration_(calibration),
        network_(calibration.network),
        graph_(network_.graph()),
        sections_(network_.sections()),
        runner_(calibration.runner),
        pool_(calibration.pool),
        arch_(arch),
        record_(search_record(arch)) {
    for (const Basis basis : kBases) {
      std::optional<Graph> graph = graph_of(network_.checkpoint().shape(), basis);
      if (!graph) continue;
      bases_.push_back(basis);
      networks_.emplace_back(network_.checkpoint(), std::move(*graph));
      if (bases_.size() == 1 && keeps_a_grid()) break;
    }
  }

  Recipe choose() {
    const WorkFolder& work = calibration_.work;
    if (!work.load(record_ + ".result", basis_losses_, matrix_losses_)) {
      measure();
      work.save(record_ + ".result", basis_losses_, matrix_losses_);
    }
    const Basis best = bases_[std::ranges::min_element(basis_losses_) - basis_losses_.begin()];
    return {best.fold_gains, best.rotate, ranking()};
  }

 private:
  // Folded gains and a rotation would take a matrix off MXFP4's grid, so a model that can keep that stays in its basis.
  bool keeps_a_grid() const {
    for (const Section layer : sections_.layers) {
      for (const int index : graph_.matrices_in(layer)) {
        Matrix matrix = graph_.matrices[index];
        matrix.planes = planes_for(arch_.weights.bits, arch_.weights.code_bits);
        if (keep_grid({network_.checkpoint(), matrix}, pool_)) return true;
      }
    }
    return false;
  }

  void measure() {
    const WorkFolder& work = calibration_.work;
    if (!work.load(record_, stream_, baseline_, candidates_, branches_, matrix_losses_)) embed();
    const size_t first_layer = branches_.size() / baseline_.size();
    const auto weights_of_layers = [&](size_t count) {
      int64_t weights = 0;
      for (size_t layer = 0; layer < count; ++layer) weights += graph_.weights_in(sections_.layers[layer]);
      return weights;
    };
    const int64_t head_weights = graph_.weights_in(sections_.head);
    Progress progress("measuring sensitivity", weights_of_layers(sections_.layers.size()) + head_weights,
                      weights_of_layers(first_layer));
    for (const Section layer : std::span(sections_.layers).subspan(first_layer)) {
      try_layer(layer);
      work.save(record_, stream_, baseline_, candidates_, branches_, matrix_losses_);
      progress.advance(graph_.weights_in(layer));
    }
    try_head();
    share_out(runner_.divergences(baseline_, branches_));
    progress.advance(head_weights);
  }

  // One in `one_in` of the sequences, all from the first half of the text (0) or from the second half (1).
  std::vector<int> some_text(int half, int one_in) const {
    const int64_t length = sequence_length(network_.checkpoint().shape());
    const int64_t sequences = std::ssize(calibration_.tokens) / length;
    const auto begin = calibration_.tokens.begin() + half * (sequences / 2) * length;
    return {begin, begin + ceil_div(sequences, one_in) * length};
  }

  // The section in a basis, with its matrices rounded to `bits`: calibrated if there are Hessians, and else to nearest.
  FloatInterpreter rounded(size_t basis, Section section, int bits, Hessians* hessians) const {
    const CheckpointNetwork& network = networks_[basis];
    FloatInterpreter interpreter(network, section, &pool_);
    for (const int index : graph_.matrices_in(section)) {
      Matrix matrix = network.graph().matrices[index];
      matrix.planes = planes_for(bits, arch_.weights.code_bits);
      const DerivedWeights weights(network.checkpoint(), matrix);
      const QuantizedMatrix codes = hessians == nullptr
                                        ? round_nearest(weights, pool_)
                                        : round_calibrated(weights, hessians->metrics(index, matrix), pool_);
      interpreter.matrix(index) = {decode(codes), weights.bias()};
    }
    interpreter.load();
    return interpreter;
  }

  std::span<float> candidate(size_t basis) {
    return std::span(candidates_).subspan(basis * baseline_.size(), baseline_.size());
  }

  void embed() {
    stream_ = runner_.embed(some_text(0, kHessianEvery));
    const std::vector<int> held_out = some_text(1, kHeldOutEvery);
    baseline_ = runner_.embed(held_out);
    for (size_t basis = 0; basis < bases_.size(); ++basis) {
      const Floats rows =
          rounded(basis, sections_.embedding, arch_.weights.high_bits, nullptr).run({.tokens = held_out});
      candidates_.insert(candidates_.end(), rows.begin(), rows.end());
    }
  }

  void try_layer(Section layer) {
    FloatInterpreter exact = runner_.load(layer);
    Hessians hessians = Hessians::of_layer(network_, runner_, exact, stream_, pool_);
    const Floats before = baseline_;
    runner_.run(exact, baseline_);
    runner_.run(exact, branches_);
    for (size_t basis = 0; basis < bases_.size(); ++basis) {
      FloatInterpreter quantized = rounded(basis, layer, arch_.weights.bits, &hessians);
      runner_.run(quantized, candidate(basis), round_matrix_inputs);
      if (basis == 0) branch(before, exact, quantized);
    }
  }

  // Both layers are in the checkpoint's basis, and end with the weights that they began with.
  void branch(const Floats& before, FloatInterpreter& exact, FloatInterpreter& quantized) {
    for (const int index : graph_.matrices_in(exact.section())) {
      Floats after = before;
      std::swap(exact.matrix(index), quantized.matrix(index));
      runner_.run(exact, after);
      std::swap(exact.matrix(index), quantized.matrix(index));
      matrix_losses_.push_back(relative_square_error(baseline_, after, sections_.stream_width));
    }
    branches_.insert(branches_.end(), before.begin(), before.end());
    runner_.run(quantized, std::span(branches_).last(before.size()));
  }

  void try_head() {
    Hessians hessians = Hessians::of_head(network_, std::move(stream_), pool_);
    const int64_t tokens = std::ssize(baseline_) / sections_.stream_width;
    const Floats expected = logits_of(FloatInterpreter(network_, sections_.head, &pool_), baseline_);
    for (size_t basis = 0; basis < bases_.size(); ++basis) {
      const Floats logits = logits_of(rounded(basis, sections_.head, arch_.weights.high_bits, &hessians),
                                      candidate(basis), round_matrix_inputs);
      basis_losses_.push_back(mean_divergence(expected, logits, tokens, pool_));
    }
  }

  // Turns each matrix's error in the stream into the matrix's share of its layer's divergence.
  void share_out(const std::vector<double>& layer_losses) {
    std::span<double> rest = matrix_losses_;
    for (size_t layer = 0; layer < layer_losses.size(); ++layer) {
      const std::span<double> losses = rest.first(graph_.matrices_in(sections_.layers[layer]).size());
      const double total = std::accumulate(losses.begin(), losses.end(), 0.0);
      for (double& loss : losses) loss = total > 0 ? layer_losses[layer] * loss / total : 0;
      rest = rest.subspan(losses.size());
    }
  }

  // The layers' matrices, by falling loss per weight. A matrix that layers share has the sum of its losses.
  std::vector<std::string> ranking() const {
    std::map<int, double> losses;
    auto next = matrix_losses_.begin();
    for (const Section layer : sections_.layers) {
      for (const int index : graph_.matrices_in(layer)) losses[index] += *next++;
    }
    std::vector<std::pair<double, std::string>> ranked;
    for (const auto& [index, loss] : losses) {
      const Matrix& matrix = graph_.matrices[index];
      ranked.emplace_back(-loss / static_cast<double>(matrix.weights()), matrix.name);
    }
    std::ranges::sort(ranked);
    std::vector<std::string> names(ranked.size());
    std::ranges::transform(ranked, names.begin(), [](const auto& entry) { return entry.second; });
    return names;
  }

  Calibration& calibration_;
  const CheckpointNetwork& network_;
  const Graph& graph_;
  const Sections& sections_;
  const StreamRunner& runner_;
  ThreadPool& pool_;
  const Architecture& arch_;
  std::string record_;

  std::vector<Basis> bases_;                // Those that are right for this network.
  std::deque<CheckpointNetwork> networks_;  // In each of bases_.

  Floats stream_;                            // For the Hessians.
  Floats baseline_, candidates_, branches_;  // The held-out text: once, for each basis, and for each layer so far.
  std::vector<double> basis_losses_;
  std::vector<double> matrix_losses_;  // For each matrix of each layer so far.
};

}  // namespace

Recipe search_recipes(Calibration& calibration, const Architecture& arch) {
  return RecipeSearch(calibration, arch).choose();
}

}  // namespace hardwire
