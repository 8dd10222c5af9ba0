// Chooses a recipe by trying each, in one pass over the layers.
//
// Part of the text gives Hessians. Another part, the probe, runs through the float model (the trunk) and through the
// model as each recipe would quantise it. The probe also branches from the trunk at each layer, taking that one layer
// quantised, and the KL divergence of a branch is split among its layer's matrices by the error that each causes.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "compiler/interpret/reference.h"
#include "compiler/quantize/activations.h"
#include "compiler/quantize/calibration.h"
#include "compiler/quantize/codebook.h"
#include "compiler/quantize/rounding.h"
#include "compiler/quantize/text.h"
#include "models/isa/slicing.h"
#include "models/support/progress.h"

namespace hardwire {
namespace {

struct Basis {
  bool fold_gains, rotate;
};
constexpr std::array<Basis, 3> kBases = {{{false, false}, {true, false}, {true, true}}};

// Of the text's sequences, one in so many gives Hessians, and one in so many is the probe.
constexpr int kHessianEvery = 4, kProbeEvery = 16;

constexpr int kMatricesPerLayer = std::size(kProjections);

void append(std::vector<float>& to, std::span<const float> values) {
  to.insert(to.end(), values.begin(), values.end());
}

class Trial {
 public:
  Trial(Calibration& calibration, const Architecture& arch)
      : calibration_(calibration),
        runner_(calibration.runner),
        shape_(calibration.shape()),
        arch_(arch),
        record_(trial_record(arch)) {}

  Recipe choose() {
    const WorkFolder& work = calibration_.work;
    if (!work.load(record_ + ".result", basis_losses_, matrix_losses_)) {
      measure();
      work.save(record_ + ".result", basis_losses_, matrix_losses_);
    }
    const Basis best = kBases[std::ranges::min_element(basis_losses_) - basis_losses_.begin()];
    return {best.fold_gains, best.rotate, ranking()};
  }

 private:
  void measure() {
    const WorkFolder& work = calibration_.work;
    if (!work.load(record_, stream_, trunk_, candidates_, branches_, matrix_losses_)) embed();
    const int64_t head_size = shape_.head().elements(),
                  layer_size = (shape_.macs_per_token() - head_size) / shape_.layers;
    const int first_layer = static_cast<int>(branches_.size() / trunk_.size());
    Progress progress("measuring sensitivity", shape_.macs_per_token(), first_layer * layer_size);
    for (int layer = first_layer; layer < shape_.layers; ++layer) {
      try_layer(layer);
      work.save(record_, stream_, trunk_, candidates_, branches_, matrix_losses_);
      progress.advance(layer_size);
    }
    try_head();
    share_out(runner_.divergences(trunk_, branches_));
    progress.advance(head_size);
  }

  // One in `one_in` of the sequences, all from the first half of the text (0) or from the second (1).
  std::vector<int> some_text(int half, int one_in) const {
    const int64_t length = sequence_length(shape_), sequences = std::ssize(calibration_.tokens) / length;
    const auto begin = calibration_.tokens.begin() + half * (sequences / 2) * length;
    return {begin, begin + ceil_div(sequences, one_in) * length};
  }

  Matrix trial_matrix(const TensorShape& tensor, int bits, Derivation from) const {
    from.tensor = tensor.name;
    return {tensor.name, tensor.rows, tensor.columns, planes_for(bits, arch_.weights.code_bits), std::move(from)};
  }

  // For a matrix that follows a norm of the residual stream.
  static Derivation after_norm(const TensorShape& gain, Basis basis) {
    return {.input_gain = basis.fold_gains ? gain.name : "", .rotate_inputs = basis.rotate};
  }

  FloatMatrix rounded(const Matrix& matrix, MatrixInputs& inputs) const {
    const DerivedWeights weights(calibration_.checkpoint, matrix);
    const Metric& metric = inputs.metric(calibration_.checkpoint, matrix.from, calibration_.pool);
    return {matrix.rows, matrix.columns, decode(round_calibrated(weights, &metric, calibration_.pool)), weights.bias()};
  }

  std::span<float> candidate(size_t basis) {
    return std::span(candidates_).subspan(basis * trunk_.size(), trunk_.size());
  }

  void embed() {
    stream_ = runner_.embed(some_text(0, kHessianEvery));
    const std::vector<int> probe = some_text(1, kProbeEvery);
    trunk_ = runner_.embed(probe);
    candidates_.resize(kBases.size() * trunk_.size());
    for (size_t basis = 0; basis < kBases.size(); ++basis) {
      const Matrix matrix =
          trial_matrix(shape_.embedding(), arch_.weights.high_bits, {.rotate_inputs = kBases[basis].rotate});
      const QuantizedMatrix embedding = round_nearest({calibration_.checkpoint, matrix}, calibration_.pool);
      for (size_t i = 0; i < probe.size(); ++i) {
        embedding.decode_row(probe[i], candidate(basis).subspan(i * shape_.width, shape_.width));
      }
    }
  }

  LayerWeights rounded_layer(int layer, Basis basis, const LayerWeights& exact, LayerInputs& inputs) const {
    LayerWeights weights{{}, exact.attention_gain, exact.ffn_gain, exact.q_gain, exact.k_gain, exact.window};
    if (basis.fold_gains) weights.attention_gain = weights.ffn_gain = std::vector<float>(shape_.width, 1);
    for (const Projection projection : kProjections) {
      const bool writes = projection == Projection::kO || projection == Projection::kDown;
      const TensorShape gain = shape_.gain(layer, projection < Projection::kO ? Norm::kAttention : Norm::kFfn);
      Derivation from = writes ? Derivation{.rotate_outputs = basis.rotate} : after_norm(gain, basis);
      from.bias = shape_.bias(layer, projection).name;
      const Matrix matrix = trial_matrix(shape_.matrix(layer, projection), arch_.weights.bits, from);
      weights[projection] = rounded(matrix, inputs[projection]);
    }
    return weights;
  }

  void try_layer(int layer) {
    LayerWeights exact = load_layer(calibration_.checkpoint, layer);
    LayerInputs inputs = runner_.run_and_gather(exact, stream_);
    const std::vector<float> before = trunk_;
    runner_.run(exact, trunk_);
    runner_.run(exact, branches_);
    for (size_t basis = 0; basis < kBases.size(); ++basis) {
      LayerWeights weights = rounded_layer(layer, kBases[basis], exact, inputs);
      runner_.run(weights, candidate(basis), [&](Projection projection, std::span<float> rows) {
        round_activations(rows, weights[projection].columns);
      });
      if (basis == 0) branch(before, exact, weights);
    }
  }

  // Both layers are in the checkpoint's basis, and end as they began.
  void branch(const std::vector<float>& before, LayerWeights& exact, LayerWeights& weights) {
    for (const Projection projection : kProjections) {
      std::vector<float> after = before;
      std::swap(exact[projection], weights[projection]);
      runner_.run(exact, after);
      std::swap(exact[projection], weights[projection]);
      matrix_losses_.push_back(relative_square_error(trunk_, after, shape_.width));
    }
    append(branches_, before);
    runner_.run(weights, std::span(branches_).last(before.size()));
  }

  void try_head() {
    MatrixInputs inputs = runner_.gather_for_head(std::move(stream_));
    const std::vector<float> gain = calibration_.checkpoint.read(shape_.final_gain().name), ones(gain.size(), 1);
    const int64_t tokens = std::ssize(trunk_) / shape_.width;
    const auto apply = [&](const std::vector<float>& head, std::span<const float> rows) {
      std::vector<float> logits(tokens * shape_.vocabulary);
      matmul({rows.data(), tokens, shape_.width}, MatrixView{head.data(), shape_.vocabulary, shape_.width}.transpose(),
             logits.data(), shape_.vocabulary, &calibration_.pool);
      return logits;
    };
    const std::vector<float> truth = Reference(calibration_.checkpoint, &calibration_.pool, 0).logits(trunk_);
    for (size_t basis = 0; basis < kBases.size(); ++basis) {
      rms_norm(candidate(basis), kBases[basis].fold_gains ? ones : gain, shape_.norm_epsilon);
      round_activations(candidate(basis), shape_.width);
      const Matrix head =
          trial_matrix(shape_.head(), arch_.weights.high_bits, after_norm(shape_.final_gain(), kBases[basis]));
      const std::vector<float> logits = apply(rounded(head, inputs).weights, candidate(basis));
      basis_losses_.push_back(mean_divergence(truth, logits, tokens, calibration_.pool));
    }
  }

  // Turns each matrix's error in the stream into its share of its layer's divergence.
  void share_out(const std::vector<double>& layer_losses) {
    for (size_t layer = 0; layer < layer_losses.size(); ++layer) {
      const auto losses = std::span(matrix_losses_).subspan(layer * kMatricesPerLayer, kMatricesPerLayer);
      const double total = std::accumulate(losses.begin(), losses.end(), 0.0);
      for (double& loss : losses) loss = total > 0 ? layer_losses[layer] * loss / total : 0;
    }
  }

  std::vector<std::string> ranking() const {
    std::vector<std::pair<double, std::string>> ranked;
    for (int layer = 0; layer < shape_.layers; ++layer) {
      for (const Projection projection : kProjections) {
        const auto weights = static_cast<double>(shape_.matrix(layer, projection).elements());
        ranked.emplace_back(-matrix_losses_[ranked.size()] / weights, matrix_name(layer, projection));
      }
    }
    std::ranges::sort(ranked);
    std::vector<std::string> names(ranked.size());
    std::ranges::transform(ranked, names.begin(), [](const auto& entry) { return entry.second; });
    return names;
  }

  Calibration& calibration_;
  const StreamRunner& runner_;
  const NetworkShape& shape_;
  const Architecture& arch_;
  std::string record_;

  std::vector<float> stream_;                         // For the Hessians.
  std::vector<float> trunk_, candidates_, branches_;  // The probe: once, for each basis, and for each layer so far.
  std::vector<double> basis_losses_, matrix_losses_;
};

}  // namespace

Recipe try_recipes(Calibration& calibration, const Architecture& arch) { return Trial(calibration, arch).choose(); }

}  // namespace hardwire
