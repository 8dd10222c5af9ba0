#include "tools/eval/breakdown.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "compiler/interpret/rotation.h"
#include "compiler/quantize/activations.h"
#include "compiler/quantize/stream.h"
#include "models/support/progress.h"
#include "sim/execute/executor.h"
#include "tools/eval/ablation.h"

namespace hardwire {
namespace {

constexpr size_t kMostTokens = 256;

struct ChipTrace {
  std::vector<Floats> streams;  // After the embedding and after each layer, in the checkpoint's basis.
  Floats logits;
};

ChipTrace trace_chip(const Design& design, const Rom& rom, const CheckpointNetwork& network,
                     std::span<const int> tokens, int threads) {
  const Program& program = design.program;
  const Sections& sections = network.sections();
  const int width = sections.stream_width;
  ChipTrace trace{std::vector(sections.layers.size() + 1, Floats(tokens.size() * width))};
  Executor executor(design, rom, threads);
  executor.observe([&](const Observation& seen) {
    // The last instruction of the kind that ends a section writes the stream, and overwrites what earlier ones left.
    const Instruction& instruction = program.instructions[seen.instruction];
    const Section section = instruction.layer < 0 ? sections.embedding : sections.layers[instruction.layer];
    const bool may_end_section = instruction.opcode == network.graph().steps[section.end - 1].opcode;
    if (instruction.only_to_sample || !may_end_section || std::ssize(seen.wide) != width) return;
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
  check_same_shape(design, reference.shape());
  const CheckpointNetwork network(reference);
  const Sections& sections = network.sections();
  const auto layers = static_cast<int>(sections.layers.size());
  const auto tokens = std::span(window).first(std::min(window.size(), kMostTokens));
  Breakdown breakdown{static_cast<int>(tokens.size())};
  const ChipTrace chip = trace_chip(design, rom, network, tokens, threads);
  ThreadPool pool(threads);
  // Counted in passes over one layer: those of the branches, then those of the four ablations.
  Progress progress("tracing the loss", layers * (layers + 5) / 2 + 4 * layers);

  // At each layer a branch leaves the float model's stream, the baseline, with the error that the chip's layer made.
  const StreamRunner runner(network, breakdown.tokens, pool);
  Floats baseline = runner.embed(tokens), branches = chip.streams.front();
  const auto record = [&](const std::string& name, const Floats& stream) {
    breakdown.layers.push_back({name, 0, std::sqrt(relative_square_error(baseline, stream, sections.stream_width))});
  };
  record("embed", chip.streams.front());
  for (int layer = 0; layer < layers; ++layer) {
    const FloatInterpreter interpreter = runner.load(sections.layers[layer]);
    Floats ideal = chip.streams[layer];
    for (Floats* stream : {&baseline, &branches, &ideal}) runner.run(interpreter, *stream);
    const Floats& actual = chip.streams[layer + 1];
    for (size_t i = 0; i < baseline.size(); ++i) branches.push_back(baseline[i] + (actual[i] - ideal[i]));
    record("layers." + std::to_string(layer), actual);
    progress.advance(layer + 3);
  }
  const std::vector<double> divergences = runner.divergences(baseline, branches);
  for (size_t i = 0; i < divergences.size(); ++i) breakdown.layers[i].kl_divergence = divergences[i];

  const auto divergence = [&](const Floats& expected, const Floats& logits) {
    return mean_divergence(expected, logits, breakdown.tokens, pool);
  };
  const FloatInterpreter head(network, sections.head, &pool);
  record("head", chip.streams.back());
  breakdown.layers.back().kl_divergence = divergence(logits_of(head, chip.streams.back()), chip.logits);

  const auto ablate = [&](Ablation ablation) {
    Floats logits = ablation_logits(design, rom, tokens, ablation, pool);
    progress.advance(layers);
    return logits;
  };
  const Floats exact = logits_of(head, baseline), weights_only = ablate({});
  breakdown.kl_divergence = divergence(exact, chip.logits);
  breakdown.weights = divergence(exact, weights_only);
  breakdown.activations = divergence(weights_only, ablate({.activations = true}));
  breakdown.kv = divergence(weights_only, ablate({.kv = true}));
  breakdown.tables = divergence(weights_only, ablate({.tables = true}));
  return breakdown;
}

}  // namespace hardwire
