#include "tools/eval/evaluate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/quantize/distribution.h"
#include "compiler/quantize/stream.h"
#include "compiler/quantize/text.h"
#include "models/support/error.h"
#include "models/support/progress.h"
#include "sim/execute/executor.h"

namespace hardwire {
namespace {

constexpr int kLogitRows = 128;
constexpr int kTokensWorthLoading = 1024;  // For fewer, the head is decoded on each use, and takes no memory.

// The float model's logits for one window, made a few positions at a time as they are asked for in order.
class ReferenceLogits {
 public:
  ReferenceLogits(const CheckpointNetwork& network, const FloatInterpreter& head, std::span<const int> tokens,
                  ThreadPool& pool)
      : head_(head), width_(network.sections().stream_width), vocabulary_(network.graph().steps.back().width) {
    const StreamRunner runner(network, static_cast<int>(tokens.size()), pool);
    stream_ = runner.embed(tokens);
    for (const Section layer : network.sections().layers) runner.run(runner.load(layer), stream_);
  }

  std::span<const float> at(size_t position) {
    if (position % kLogitRows == 0) {
      const auto rest = std::span(stream_).subspan(position * width_);
      logits_ = logits_of(head_, rest.first(std::min(rest.size(), kLogitRows * width_)));
    }
    return std::span(logits_).subspan(position % kLogitRows * vocabulary_, vocabulary_);
  }

 private:
  const FloatInterpreter& head_;
  size_t width_, vocabulary_;
  Floats stream_, logits_;
};

auto likeliest(std::span<const float> logits) { return std::ranges::max_element(logits) - logits.begin(); }

}  // namespace

std::vector<Window> cut_windows(std::span<const int> text, std::optional<int> bos, int context) {
  std::vector<Window> windows;
  while (!text.empty()) {
    Window window = bos ? Window{*bos} : Window{};
    const auto piece = text.first(std::min(text.size(), context - window.size()));
    window.insert(window.end(), piece.begin(), piece.end());
    text = text.subspan(piece.size());
    if (window.size() >= 2) windows.push_back(std::move(window));
  }
  return windows;
}

std::vector<Window> read_windows(const Tokenizer& tokenizer, const std::filesystem::path& file, int context, int most) {
  std::vector<Window> windows = cut_windows(encode_file(tokenizer, file), tokenizer.bos_id(), context);
  if (windows.empty()) throw InputError(file.string() + " has no token to predict", "a longer text");
  windows.resize(std::min<size_t>(windows.size(), most));
  return windows;
}

Accuracy measure_accuracy(const Design& design, const Rom& rom, const Checkpoint& reference,
                          std::span<const Window> windows, int threads, std::span<const uint32_t> adapter) {
  check_same_shape(design, reference.shape());
  Accuracy accuracy;
  for (const Window& window : windows) {
    accuracy.tokens += std::ssize(window) - 1;
    if (const int id = std::ranges::max(window); id >= design.program.vocabulary) {
      throw InputError(fmt::format("the text holds the token id {}, and the chip knows only 0 to {}", id,
                                   design.program.vocabulary - 1),
                       "check that the tokenizer belongs to this model");
    }
  }
  ThreadPool pool(threads);
  const CheckpointNetwork network(reference);
  FloatInterpreter head(network, network.sections().head, &pool);
  if (accuracy.tokens > kTokensWorthLoading) head.load();
  Executor executor(design, rom, threads);
  const int loaded = adapter.empty() ? 0 : 1;
  if (loaded > 0) executor.load_adapter(loaded, adapter);
  accuracy.expert_counts.resize(design.program.layers());
  executor.observe([&](const Observation& seen) {
    const Instruction& instruction = design.program.instructions[seen.instruction];
    if (instruction.opcode != Opcode::kRoute) return;
    std::vector<int64_t>& counts = accuracy.expert_counts.at(instruction.layer);
    counts.resize(instruction.experts);
    for (const int expert : seen.experts) ++counts[expert];
  });
  WindowedMean loss, reference_loss, extra_loss, divergence, agreement;  // A loss is a negative log-likelihood.
  Progress progress("evaluating", accuracy.tokens);
  for (size_t index = 0; index < windows.size(); ++index) {
    const Window& window = windows[index];
    const auto inputs = std::span(window).first(window.size() - 1);
    ReferenceLogits expected(network, head, inputs, pool);
    executor.run_sequence(
        inputs,
        [&](int position, std::span<const float> logits) {
          const auto float_logits = expected.at(position).first(logits.size());
          const int next = window[position + 1];
          const double ours = log_sum_exp(logits) - logits[next],
                       theirs = log_sum_exp(float_logits) - float_logits[next];
          loss.add(index, ours);
          reference_loss.add(index, theirs);
          extra_loss.add(index, ours - theirs);
          divergence.add(index, kl_divergence(float_logits, logits));
          agreement.add(index, likeliest(float_logits) == likeliest(logits) ? 1 : 0);
        },
        loaded);
    progress.advance(std::ssize(inputs));
  }
  accuracy.perplexity = loss.result().exponential();
  accuracy.reference_perplexity = reference_loss.result().exponential();
  accuracy.perplexity_ratio = extra_loss.result().exponential();
  accuracy.kl_divergence = divergence.result();
  accuracy.top1_agreement = agreement.result();
  accuracy.saturations = executor.saturations();
  return accuracy;
}

}  // namespace hardwire
