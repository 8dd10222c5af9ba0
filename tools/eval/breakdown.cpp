#include "tools/eval/breakdown.h"

#include <algorithm>
#include <cmath>

#include "compiler/interpret/reference.h"
#include "compiler/interpret/rotation.h"
#include "compiler/quantize/activations.h"
#include "compiler/quantize/stream.h"
#include "models/support/progress.h"
#include "sim/execute/executor.h"
#include "tools/eval/ablation.h"

namespace hardwire {
namespace {

using Floats = std::vector<float>;

constexpr size_t kMostTokens = 256;

struct ChipTrace {
  std::vector<Floats> streams;  // After the embedding and after each layer, in the checkpoint's basis.
  Floats logits;
};

ChipTrace trace_chip(const Design& design, const Rom& rom, std::span<const int> tokens, int width, int threads) {
  const Program& program = design.program;
  ChipTrace trace{std::vector(program.layers() + 1, Floats(tokens.size() * width))};
  Executor executor(design, rom, threads);
  executor.observe([&](const Observation& seen) {
    // A layer's last add is the one that stays.
    const Instruction& instruction = program.instructions[seen.instruction];
    if (instruction.opcode != Opcode::kEmbed && instruction.opcode != Opcode::kAdd) return;
    to_floats(seen.wide, std::span(trace.streams[instruction.layer + 1]).subspan(int64_t{seen.position} * width));
  });
  executor.run_sequence(tokens, [&](int, std::span<const float> logits) {
    trace.logits.insert(trace.logits.end(), logits.begin(), logits.end());
  });
  if (std::ranges::any_of(program.matrices, [](const Matrix& matrix) { return matrix.from.rotate_inputs; })) {
    for (Floats& stream : trace.streams) Rotation(width).undo(stream);
  }
  return trace;
}

}  // namespace

Breakdown measure_breakdown(const Design& design, const Rom& rom, const Checkpoint& reference, const Window& window,
                            int threads) {
  const NetworkShape& shape = reference.shape();
  check_same_shape(design, shape);
  const auto tokens = std::span(window).first(std::min(window.size(), kMostTokens));
  Breakdown breakdown{static_cast<int>(tokens.size())};
  const ChipTrace chip = trace_chip(design, rom, tokens, shape.width, threads);
  ThreadPool pool(threads);
  // In passes over one layer: the branches', then the rest.
  Progress progress("tracing the loss", shape.layers * (shape.layers + 5) / 2 + 4 * shape.layers);

  // At each layer a branch leaves the float model's trunk, carrying the error that the chip's layer made.
  const StreamRunner runner(reference, breakdown.tokens, pool);
  Floats trunk = runner.embed(tokens), branches = chip.streams.front();
  const auto record = [&](const std::string& name, const Floats& stream) {
    breakdown.layers.push_back({name, 0, std::sqrt(relative_square_error(trunk, stream, shape.width))});
  };
  record("embed", chip.streams.front());
  for (int layer = 0; layer < shape.layers; ++layer) {
    const LayerWeights weights = load_layer(reference, layer);
    Floats ideal = chip.streams[layer];
    for (Floats* stream : {&trunk, &branches, &ideal}) runner.run(weights, *stream);
    for (size_t i = 0; i < trunk.size(); ++i) branches.push_back(trunk[i] + (chip.streams[layer + 1][i] - ideal[i]));
    record("layers." + std::to_string(layer), chip.streams[layer + 1]);
    progress.advance(layer + 3);
  }
  const std::vector<double> divergences = runner.divergences(trunk, branches);
  for (size_t i = 0; i < divergences.size(); ++i) breakdown.layers[i].kl_divergence = divergences[i];

  const auto divergence = [&](const Floats& truth, const Floats& logits) {
    return mean_divergence(truth, logits, breakdown.tokens, pool);
  };
  const Reference head(reference, &pool, 0);
  record("head", chip.streams.back());
  breakdown.layers.back().kl_divergence = divergence(head.logits(chip.streams.back()), chip.logits);

  const auto shadow = [&](Roundings roundings) {
    Floats logits = shadow_logits(design, rom, tokens, roundings, pool);
    progress.advance(shape.layers);
    return logits;
  };
  const Floats truth = head.logits(trunk), unrounded = shadow({});
  breakdown.kl_divergence = divergence(truth, chip.logits);
  breakdown.weights = divergence(truth, unrounded);
  breakdown.activations = divergence(unrounded, shadow({.activations = true}));
  breakdown.kv = divergence(unrounded, shadow({.kv = true}));
  breakdown.tables = divergence(unrounded, shadow({.tables = true}));
  return breakdown;
}

}  // namespace hardwire
