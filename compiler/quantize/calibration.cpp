#include "compiler/quantize/calibration.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "compiler/quantize/hessians.h"
#include "compiler/quantize/rounding.h"
#include "compiler/quantize/text.h"
#include "models/support/hash.h"
#include "models/support/progress.h"

namespace hardwire {
namespace {

// The float model's residual stream, taken only as far as it is needed, and from where an earlier run left it.
class ResumedStream {
 public:
  explicit ResumedStream(Calibration& calibration)
      : calibration_(calibration), runner_(calibration.runner), layers_(calibration.network.sections().layers) {
    std::vector<int> layer;
    if (calibration.work.load("stream", layer, values_)) next_layer_ = layer.front();
  }

  Hessians layer_hessians(int layer) {
    reach(layer);
    ++next_layer_;
    return Hessians::of_layer(calibration_.network, runner_, runner_.load(layers_[layer]), values_, calibration_.pool);
  }

  Hessians head_hessians() {
    reach(static_cast<int>(layers_.size()));
    return Hessians::of_head(calibration_.network, std::exchange(values_, {}), calibration_.pool);
  }

  void save() const { calibration_.work.save("stream", std::vector{next_layer_}, values_); }

 private:
  void reach(int layer) {
    if (values_.empty() || next_layer_ > layer) {
      values_ = runner_.embed(calibration_.tokens);
      next_layer_ = 0;
    }
    for (; next_layer_ < layer; ++next_layer_) runner_.run(runner_.load(layers_[next_layer_]), values_);
  }

  Calibration& calibration_;
  const StreamRunner& runner_;
  const std::vector<Section>& layers_;
  int next_layer_ = 0;
  Floats values_;
};

// Names all that a matrix's result depends on, beyond the work folder's inputs.
std::string record_name(const Matrix& matrix) {
  const Derivation& from = matrix.from;
  std::string key = fmt::format("{} {} {} {} {} {}", from.tensor, from.scale, from.bias, from.input_gain,
                                from.rotate_inputs, from.rotate_outputs);
  for (const int bits : matrix.planes) key += fmt::format(" {}", bits);
  return matrix.name + "." + hash_text(key);
}

// Takes each matrix from the work folder, or rounds the matrix and leaves it there.
class MatrixWriter {
 public:
  MatrixWriter(Calibration& calibration, const Program& program, RomWriter& rom)
      : calibration_(calibration),
        graph_(calibration.network.graph()),
        program_(program),
        rom_(rom),
        written_(program.matrices.size()) {
    int64_t total = 0, done = 0;
    for (size_t index = 0; index < written_.size(); ++index) {
      const Matrix& matrix = program.matrices[index];
      QuantizedMatrix kept(matrix);
      total += std::ssize(kept.codes);
      written_[index] =
          calibration.work.load(record_name(matrix), kept.levels, kept.codes, kept.scales, kept.factors, kept.biases);
      if (!written_[index]) continue;
      rom.write(static_cast<int>(index), kept);
      done += std::ssize(kept.codes);
    }
    progress_.emplace("calibrating", total, done);
  }

  bool has_work_in(Section section) const {
    return std::ranges::any_of(graph_.matrices_in(section), [&](int matrix) { return !written_[in_program(matrix)]; });
  }

  // Writes the section's remaining matrices. Without Hessians, rounding errors are not compensated.
  void write(Section section, std::optional<Hessians> hessians) {
    for (const int in_graph : graph_.matrices_in(section)) {
      const int index = in_program(in_graph);
      if (written_[index]) continue;
      const Matrix& matrix = program_.matrices[index];
      const auto metrics = hessians ? hessians->metrics(in_graph, matrix) : std::span<const Metric>();
      const QuantizedMatrix made =
          round_calibrated({calibration_.network.checkpoint(), matrix}, metrics, calibration_.pool);
      calibration_.work.save(record_name(matrix), made.levels, made.codes, made.scales, made.factors, made.biases);
      rom_.write(index, made);
      written_[index] = true;
      progress_->advance(std::ssize(made.codes));
    }
  }

 private:
  int in_program(int in_graph) const {
    const std::string& name = graph_.matrices[in_graph].name;
    const auto found = std::ranges::find(program_.matrices, name, &Matrix::name);
    if (found == program_.matrices.end()) throw std::logic_error("the program has no matrix " + name);
    return static_cast<int>(found - program_.matrices.begin());
  }

  Calibration& calibration_;
  const Graph& graph_;
  const Program& program_;
  RomWriter& rom_;
  std::vector<bool> written_;
  std::optional<Progress> progress_;
};

}  // namespace

Calibration::Calibration(const Model& model, const QuantizeOptions& options)
    : network(Checkpoint(model)),
      pool(options.threads),
      work(model, options),
      runner(network, sequence_length(model.shape), pool) {
  if (work.load("tokens", tokens)) return;
  tokens = options.calibration
               ? cut_text(model, *options.calibration)
               : sample_text(model, sequences_to_sample(network.graph(), model.shape), options.seed, pool);
  work.save("tokens", tokens);
}

void write_calibrated_matrices(Calibration& calibration, const Program& program, RomWriter& rom) {
  const Sections& sections = calibration.network.sections();
  MatrixWriter writer(calibration, program, rom);
  ResumedStream stream(calibration);
  for (int layer = 0; layer < std::ssize(sections.layers); ++layer) {
    if (!writer.has_work_in(sections.layers[layer])) continue;
    writer.write(sections.layers[layer], stream.layer_hessians(layer));
    stream.save();
  }
  if (writer.has_work_in(sections.head)) writer.write(sections.head, stream.head_hessians());
  writer.write(sections.embedding, std::nullopt);
}

}  // namespace hardwire
