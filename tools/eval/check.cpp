#include "tools/eval/check.h"

#include <algorithm>
#include <cmath>

#include "compiler/quantize/passages.h"
#include "compiler/quantize/stream.h"
#include "compiler/quantize/text.h"
#include "models/support/error.h"
#include "sim/execute/executor.h"
#include "tools/eval/ablation.h"
#include "tools/eval/evaluate.h"

namespace hardwire {
namespace {

constexpr size_t kCauseTokens = 128;

// As the breakdown of eval, but the three parts of the arithmetic are told apart only if together they beat the
// weights.
std::string largest_cause(const Design& design, const Rom& rom, const Checkpoint& reference,
                          std::span<const int> tokens, int threads) {
  Floats chip;
  Executor(design, rom, threads).run_sequence(tokens, [&](int /*position*/, std::span<const float> logits) {
    chip.insert(chip.end(), logits.begin(), logits.end());
  });
  ThreadPool pool(threads);
  const CheckpointNetwork network(reference);
  const Segment sequence{static_cast<int>(tokens.size())};
  const Floats exact = FloatInterpreter(network, network.graph().whole(), &pool).run({{&sequence, 1}, tokens});
  const Floats weights_only = ablation_logits(design, rom, tokens, {}, pool);
  const auto added_by = [&](const Floats& logits) {
    return mean_divergence(weights_only, logits, sequence.tokens, pool);
  };
  std::vector<double> losses = {mean_divergence(exact, weights_only, sequence.tokens, pool)};
  if (losses.front() < added_by(chip)) {
    for (const Ablation part : {Ablation{.activations = true}, {.kv = true}, {.tables = true}})
      losses.push_back(added_by(ablation_logits(design, rom, tokens, part, pool)));
  }
  return kLossCauses[std::ranges::max_element(losses) - losses.begin()];
}

}  // namespace

AccuracyCheck check_accuracy(const Image& image, const Model& model, int threads) {
  const Design& design = image.design;
  const Rom rom(image.rom_file(), design.program);
  const Checkpoint reference(model);
  const int length = std::clamp(design.arch.longest_context(), 2, sequence_length(model.shape));
  const std::vector<Window> windows = cut_windows(short_text(model, kCheckingPassage, length), std::nullopt, length);
  const Accuracy accuracy = measure_accuracy(design, rom, reference, windows, threads);
  if (!std::isfinite(accuracy.kl_divergence.mean))
    throw InputError("the float model's logits are not finite", "check the checkpoint for damaged values");
  const auto tokens = std::span(windows.front()).first(std::min<size_t>(kCauseTokens, length - 1));
  return {static_cast<int>(accuracy.tokens), accuracy.kl_divergence.mean,
          largest_cause(design, rom, reference, tokens, threads)};
}

}  // namespace hardwire
