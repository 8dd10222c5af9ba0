// How far a chip's predictions lie from those of the float model. docs/accuracy.md defines each figure.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "models/checkpoint/checkpoint.h"
#include "models/image/design.h"
#include "models/numerics/rom.h"
#include "models/numerics/saturations.h"
#include "tools/eval/statistics.h"

namespace hardwire {

class Tokenizer;

inline constexpr int kDefaultContext = 512;

using Window = std::vector<int>;  // Token ids from position 0.

// Consecutive windows of `context` tokens, of which `bos` is the first if there is one. The last may be shorter.
// Each has at least two tokens, so a very short text gives none.
std::vector<Window> cut_windows(std::span<const int> text, std::optional<int> bos, int context);

// The first `most` windows of a text file. An InputError says so if it has none.
std::vector<Window> read_windows(const Tokenizer& tokenizer, const std::filesystem::path& file, int context, int most);

// Throws an InputError that names the first difference, unless the chip was compiled from a model of this shape.
void check_same_shape(const Design& design, const NetworkShape& shape);

struct Accuracy {
  int64_t tokens = 0;  // Predicted tokens: all but the first of each window.
  Measured perplexity, reference_perplexity;
  Measured perplexity_ratio;  // Paired token by token, so its error is far smaller than theirs.
  Measured kl_divergence, top1_agreement;
  Saturations saturations;
  // For each layer, how many of the tokens the chip's router sent to each expert. A dense layer's list is empty.
  std::vector<std::vector<int64_t>> expert_counts;
};

// Runs the chip's integer arithmetic. Memory grows with the length of a window, but holds few of its logits.
// 0 threads takes all cores. With an `adapter`, the reference should have it merged.
Accuracy measure_accuracy(const Design& design, const Rom& rom, const Checkpoint& reference,
                          std::span<const Window> windows, int threads = 0, std::span<const uint32_t> adapter = {});

}  // namespace hardwire
