#include "compiler/quantize/calibration.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "compiler/quantize/rounding.h"
#include "compiler/quantize/text.h"
#include "models/support/hash.h"
#include "models/support/progress.h"

namespace hardwire {
namespace {

// The float model's stream, taken only as far as it is needed, and from where an earlier run left it.
class ResumedStream {
 public:
  explicit ResumedStream(const Calibration& calibration) : calibration_(calibration) {
    std::vector<int> layer;
    if (calibration.work.load("stream", layer, values_)) next_layer_ = layer.front();
  }

  LayerInputs layer_inputs(int layer) {
    reach(layer);
    ++next_layer_;
    return calibration_.runner.run_and_gather(load_layer(calibration_.checkpoint, layer), values_);
  }

  MatrixInputs head_inputs() {
    reach(calibration_.shape().layers);
    return calibration_.runner.gather_for_head(values_);
  }

  void save() const { calibration_.work.save("stream", std::vector{next_layer_}, values_); }

 private:
  void reach(int layer) {
    if (values_.empty() || next_layer_ > layer) {
      values_ = calibration_.runner.embed(calibration_.tokens);
      next_layer_ = 0;
    }
    for (; next_layer_ < layer; ++next_layer_) {
      calibration_.runner.run(load_layer(calibration_.checkpoint, next_layer_), values_);
    }
  }

  const Calibration& calibration_;
  int next_layer_ = 0;
  std::vector<float> values_;
};

// Holds all that a matrix's result depends on beyond the work folder's inputs.
std::string record_name(const Matrix& matrix) {
  const Derivation& from = matrix.from;
  std::string key = fmt::format("{} {} {} {} {} {}", from.tensor, from.scale, from.bias, from.input_gain,
                                from.rotate_inputs, from.rotate_outputs);
  for (const int bits : matrix.planes) key += fmt::format(" {}", bits);
  return matrix.name + "." + hash_text(key);
}

// Takes each matrix from the work folder, or rounds it and leaves it there.
class MatrixWriter {
 public:
  MatrixWriter(Calibration& calibration, const Program& program, RomWriter& rom)
      : calibration_(calibration), program_(program), rom_(rom), written_(program.matrices.size()) {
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

  bool needs(const std::string& name) const { return !written_[index_of(name)]; }

  void write(const std::string& name, MatrixInputs* inputs) {
    const Matrix& matrix = program_.matrices[index_of(name)];
    const Checkpoint& checkpoint = calibration_.checkpoint;
    const Metric* metric = inputs == nullptr ? nullptr : &inputs->metric(checkpoint, matrix.from, calibration_.pool);
    const QuantizedMatrix made = round_calibrated({checkpoint, matrix}, metric, calibration_.pool);
    calibration_.work.save(record_name(matrix), made.levels, made.codes, made.scales, made.factors, made.biases);
    rom_.write(index_of(name), made);
    progress_->advance(std::ssize(made.codes));
  }

 private:
  int index_of(const std::string& name) const {
    const auto found = std::ranges::find(program_.matrices, name, &Matrix::name);
    if (found == program_.matrices.end()) throw std::logic_error("the program has no matrix " + name);
    return static_cast<int>(found - program_.matrices.begin());
  }

  Calibration& calibration_;
  const Program& program_;
  RomWriter& rom_;
  std::vector<bool> written_;
  std::optional<Progress> progress_;
};

}  // namespace

Calibration::Calibration(const Model& model, const QuantizeOptions& options)
    : checkpoint(model),
      pool(options.threads),
      work(model, options),
      runner(checkpoint, sequence_length(model.shape), pool) {
  if (work.load("tokens", tokens)) return;
  tokens = options.calibration ? cut_text(model, *options.calibration)
                               : sample_text(model, sequences_to_sample(model.shape), options.seed, pool);
  work.save("tokens", tokens);
}

std::string matrix_name(int layer, Projection projection) {
  return fmt::format("layers.{}.{}", layer, short_name(projection));
}

void write_calibrated_matrices(Calibration& calibration, const Program& program, RomWriter& rom) {
  MatrixWriter writer(calibration, program, rom);
  ResumedStream stream(calibration);
  for (int layer = 0; layer < calibration.shape().layers; ++layer) {
    std::optional<LayerInputs> inputs;
    for (const Projection projection : kProjections) {
      const std::string name = matrix_name(layer, projection);
      if (!writer.needs(name)) continue;
      if (!inputs) inputs = stream.layer_inputs(layer);
      writer.write(name, &(*inputs)[projection]);
    }
    if (inputs) stream.save();
  }
  if (writer.needs("head")) {
    MatrixInputs inputs = stream.head_inputs();
    writer.write("head", &inputs);
  }
  if (writer.needs("embed")) writer.write("embed", nullptr);
}

}  // namespace hardwire
