#include "compiler/quantize/quantize.h"

#include <algorithm>
#include <cmath>

#include "compiler/quantize/calibration.h"
#include "compiler/quantize/error_context.h"
#include "compiler/quantize/rounding.h"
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
    const std::vector<float> values = make(gain);
    const std::string& source = gain.from.tensor.empty() ? gain.name : gain.from.tensor;
    rom.write(index++, with_error_context(source, [&] { return encode_gain(values, gain.epsilon, gain.of_norm); }));
  }
}

// Embeddings have a root mean square of one, and each other matrix keeps that of its inputs.
void write_random(const Program& program, uint64_t seed, RomWriter& rom) {
  Random random(seed);
  write_gains(program, rom,
              [](const Gain& gain) { return std::vector(gain.width, static_cast<float>(gain.from.scale)); });
  const auto embed = std::ranges::find(program.instructions, Opcode::kEmbed, &Instruction::opcode);
  write_matrices(program, "drawing weights", rom, [&](const Matrix& matrix) {
    const bool is_embedding = embed != program.instructions.end() && &matrix == &program.matrices[embed->constant];
    return draw_matrix(matrix, matrix.from.scale / (is_embedding ? 1 : std::sqrt(matrix.columns)), random);
  });
}

void write_quantized(const Program& program, const Model& model, const QuantizeOptions& options, RomWriter& rom) {
  const Checkpoint checkpoint(model);
  write_gains(program, rom, [&](const Gain& gain) { return derive_gain(checkpoint, gain); });
  if (options.method == QuantizeMethod::kCalibrated) {
    Calibration calibration(model, options);
    write_calibrated_matrices(calibration, program, rom);
  } else {
    ThreadPool pool(options.threads);
    write_matrices(program, "rounding", rom,
                   [&](const Matrix& matrix) { return round_nearest({checkpoint, matrix}, pool); });
  }
}

}  // namespace

Recipe choose_recipe(const Model& model, const Architecture& arch, const QuantizeOptions& options) {
  if (options.method != QuantizeMethod::kCalibrated) return {};
  Calibration calibration(model, options);
  return search_recipes(calibration, arch);
}

void write_rom(const Design& design, const Model& model, const QuantizeOptions& options,
               const std::filesystem::path& path) {
  RomWriter rom(path, design.program);
  if (options.method == QuantizeMethod::kRandom) {
    write_random(design.program, options.seed, rom);
  } else {
    write_quantized(design.program, model, options, rom);
  }
  rom.finish();
}

}  // namespace hardwire
