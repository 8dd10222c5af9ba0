#include "compiler/quantize/quantize.h"

#include <algorithm>
#include <cmath>

#include "compiler/quantize/balancing.h"
#include "compiler/quantize/calibration.h"
#include "compiler/quantize/error_context.h"
#include "compiler/quantize/passages.h"
#include "compiler/quantize/rounding.h"
#include "compiler/quantize/text.h"
#include "models/support/progress.h"

namespace hardwire {
namespace {

template <typename Make>
void write_matrices(const Program& program, const std::string& label, RomWriter& rom, const Make& make) {
  int64_t weights = 0;
  for (const Matrix& matrix : program.matrices) weights += matrix.weights();
  Progress progress(label, weights);
  for (int index = 0; const Matrix& matrix : program.matrices) {
    rom.write(index++, make(matrix));
    progress.advance(matrix.weights());
  }
}

template <typename Make>
void write_gains(const Program& program, RomWriter& rom, const Make& make) {
  for (int index = 0; const Gain& gain : program.gains) {
    const std::vector<float> values = make(gain, index);
    const std::string& source = gain.from.tensor.empty() ? gain.name : gain.from.tensor;
    rom.write(index++, with_error_context(source, [&] { return encode_gain(values, gain.epsilon, gain.of_norm); }));
  }
}

// Embeddings have a root mean square of one, and each other matrix keeps that of its inputs.
void write_random(const Program& program, uint64_t seed, RomWriter& rom) {
  Random random(seed);
  write_gains(program, rom, [](const Gain& gain, int /*index*/) {
    return std::vector(gain.width, static_cast<float>(gain.from.scale));
  });
  const auto embed = std::ranges::find(program.instructions, Opcode::kEmbed, &Instruction::opcode);
  write_matrices(program, "drawing weights", rom, [&](const Matrix& matrix) {
    const bool is_embedding = embed != program.instructions.end() && &matrix == &program.matrices[embed->constant];
    return draw_matrix(matrix, matrix.from.scale / (is_embedding ? 1 : std::sqrt(matrix.columns)), random);
  });
}

void write_balanced_gains(const CheckpointNetwork& network, const Program& program, RomWriter& rom) {
  write_gains(program, rom, [&](const Gain& gain, int index) {
    const auto user = std::ranges::find_if(
        program.instructions, [&](const Instruction& step) { return step.centers && step.constant == index; });
    return user != program.instructions.end() ? network.balance().key_offsets.at(user->state)
                                              : derive_gain(network.checkpoint(), gain, network.balance());
  });
}

Balance write_calibrated(const Program& program, const Model& model, const QuantizeOptions& options, RomWriter& rom) {
  Calibration calibration(model, options);
  const CheckpointNetwork network = calibration.network_in(basis_of(program.matrices)).value();
  write_balanced_gains(network, program, rom);
  calibration.write_matrices(network, program, rom);
  return network.balance();
}

Balance write_nearest(const Program& program, const Model& model, const QuantizeOptions& options, RomWriter& rom) {
  ThreadPool pool(options.threads);
  const Checkpoint checkpoint(model);
  const Graph graph = graph_of(model.shape, basis_of(program.matrices)).value();
  const int length = sequence_length(model.shape);
  const CheckpointNetwork network(checkpoint, graph,
                                  measure_balance({checkpoint, graph}, short_text(model, kBalancingPassage, length),
                                                  length, pool, options.moves_biases));
  write_balanced_gains(network, program, rom);
  write_matrices(program, "rounding", rom,
                 [&](const Matrix& matrix) { return round_nearest(network.weights(matrix), pool); });
  return network.balance();
}

}  // namespace

Recipe choose_recipe(const Model& model, const Architecture& arch, const QuantizeOptions& options) {
  if (options.method != QuantizeMethod::kCalibrated) return {};
  return Calibration(model, options).choose_recipe(arch);
}

Balance write_rom(const Design& design, const Model& model, const QuantizeOptions& options,
                  const std::filesystem::path& path) {
  RomWriter rom(path, design.program);
  Balance balance;
  switch (options.method) {
    case QuantizeMethod::kRandom: write_random(design.program, options.seed, rom); break;
    case QuantizeMethod::kNearest: balance = write_nearest(design.program, model, options, rom); break;
    case QuantizeMethod::kCalibrated: balance = write_calibrated(design.program, model, options, rom); break;
  }
  rom.finish();
  return balance;
}

}  // namespace hardwire
