#include "tools/eval/evaluate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/interpret/reference.h"
#include "compiler/quantize/distribution.h"
#include "compiler/quantize/stream.h"
#include "compiler/quantize/text.h"
#include "models/support/error.h"
#include "models/support/progress.h"
#include "sim/execute/executor.h"

namespace hardwire {
namespace {

constexpr int kLogitRows = 128;

// The float model's logits for one window, made a few positions at a time as they are asked for in order.
class ReferenceLogits {
 public:
  ReferenceLogits(const Checkpoint& checkpoint, const Reference& head, std::span<const int> tokens, ThreadPool& pool)
      : head_(head), stream_(head.embed(tokens)) {
    const StreamRunner runner(checkpoint, static_cast<int>(tokens.size()), pool);
    for (int layer = 0; layer < head.shape().layers; ++layer) runner.run(load_layer(checkpoint, layer), stream_);
  }

  std::span<const float> at(size_t position) {
    const size_t width = head_.shape().width, vocabulary = head_.shape().vocabulary;
    if (position % kLogitRows == 0) {
      const auto rest = std::span(stream_).subspan(position * width);
      logits_ = head_.logits(rest.first(std::min(rest.size(), kLogitRows * width)));
    }
    return std::span(logits_).subspan(position % kLogitRows * vocabulary, vocabulary);
  }

 private:
  const Reference& head_;
  std::vector<float> stream_, logits_;
};

auto likeliest(std::span<const float> logits) { return std::ranges::max_element(logits) - logits.begin(); }

template <typename Value>
void require_same(const std::string& what, const Value& on_chip, const Value& in_reference) {
  if (on_chip == in_reference) return;
  throw InputError(
      fmt::format("the reference has another shape than the chip: {} is {} on the chip, and {} in the reference", what,
                  on_chip, in_reference),
      "give --reference the model that the chip was compiled from");
}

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

void check_same_shape(const Design& design, const NetworkShape& shape) {
  const Program& program = design.program;
  require_same("the number of layers", program.layers(), shape.layers);
  require_same("head_dim", program.largest_head_dim(), shape.head_dim);
  const std::vector<TensorShape> tensors = shape.tensors();
  for (const Matrix& matrix : program.matrices) {
    const auto tensor = std::ranges::find(tensors, matrix.from.tensor, &TensorShape::name);
    require_same(
        matrix.from.tensor, fmt::format("{} x {}", matrix.rows, matrix.columns),
        tensor == tensors.end() ? std::string("absent") : fmt::format("{} x {}", tensor->rows, tensor->columns));
  }
  require_same("the number of parameters", design.model.parameters, shape.parameters());
  for (size_t pair = 0; pair < program.rope_tables.at(0).frequencies.size(); ++pair) {
    require_same(fmt::format("RoPE frequency {}", pair),
                 static_cast<float>(program.rope_tables.at(0).frequencies[pair]),
                 static_cast<float>(shape.rope_frequencies[pair]));
  }
  for (const Instruction& instruction : program.instructions) {
    if (instruction.opcode == Opcode::kEmbed || instruction.opcode == Opcode::kAdd) {
      require_same("the width of " + instruction.name, program.buffers[instruction.output].width, shape.width);
    }
    if (instruction.opcode != Opcode::kAttention) continue;
    require_same(fmt::format("the window of layer {}", instruction.layer), instruction.window,
                 shape.window(instruction.layer));
  }
}

Accuracy measure_accuracy(const Design& design, const Rom& rom, const Checkpoint& reference,
                          std::span<const Window> windows, int threads) {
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
  const Reference head(reference, &pool, reference.shape().head().elements() * int64_t{sizeof(float)});
  Executor executor(design, rom, threads);
  WindowedMean surprise, reference_surprise, extra_surprise, divergence, agreement;
  Progress progress("evaluating", accuracy.tokens);
  for (size_t index = 0; index < windows.size(); ++index) {
    const Window& window = windows[index];
    const auto inputs = std::span(window).first(window.size() - 1);
    ReferenceLogits expected(reference, head, inputs, pool);
    executor.run_sequence(inputs, [&](int position, std::span<const float> logits) {
      const auto truth = expected.at(position).first(logits.size());
      const int next = window[position + 1];
      const double ours = log_sum_exp(logits) - logits[next], theirs = log_sum_exp(truth) - truth[next];
      surprise.add(index, ours);
      reference_surprise.add(index, theirs);
      extra_surprise.add(index, ours - theirs);
      divergence.add(index, kl_divergence(truth, logits));
      agreement.add(index, likeliest(truth) == likeliest(logits) ? 1 : 0);
    });
    progress.advance(std::ssize(inputs));
  }
  accuracy.perplexity = surprise.result().exponential();
  accuracy.reference_perplexity = reference_surprise.result().exponential();
  accuracy.perplexity_ratio = extra_surprise.result().exponential();
  accuracy.kl_divergence = divergence.result();
  accuracy.top1_agreement = agreement.result();
  accuracy.saturations = executor.saturations();
  return accuracy;
}

}  // namespace hardwire
