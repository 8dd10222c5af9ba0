#include "models/numerics/linear.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "models/numerics/fixed_point.h"
#include "models/numerics/packing.h"

namespace hardwire {
namespace {

// Tokens that share one unpacking of the codes.
constexpr int kTokensPerPass = 32;
// Weights that a thread takes at once: a long stream for one token, and what the L2 cache keeps for several passes.
constexpr int64_t kWeightsPerItem = 1 << 20;

// The one rounding of a row's sum.
Wide finish_row(int64_t sum, Factor factor, Wide bias, Saturator& saturate) {
  // Nearly every product fits 64 bits, which are much quicker to shift.
  if (int64_t product = 0; !__builtin_mul_overflow(sum, 4 * factor.multiplier, &product)) [[likely]] {
    return saturate(round_shift(product >> 2, factor.shift) + bias);
  }
  return saturate(round_shift(Int128{sum} * factor.multiplier, factor.shift) + bias);
}

Operand prepare(const Block& block) {
  int low_pairs = 0, high_pairs = 0;
  for (int i = 0; i < kBlockSize; i += 4) {
    low_pairs += block.values[i] + block.values[i + 1];
    high_pairs += block.values[i + 2] + block.values[i + 3];
  }
  return {.values = block.values,
          .power = 1 << block.exponent,
          .narrow_start = {static_cast<int16_t>(-kNarrowLevel * low_pairs),
                           static_cast<int16_t>(-kNarrowLevel * high_pairs)},
          .unsigned_start = INT8_MIN * (low_pairs + high_pairs)};
}

}  // namespace

int64_t embed(const PackedMatrix& matrix, int row, std::span<Wide> output) {
  const QuantizedMatrix weights = matrix.unpack(row, 1);
  const Wide bias = weights.biases.empty() ? 0 : weights.biases[0];
  Saturator saturate;
  for (int column = 0; column < matrix.columns; ++column) {
    const int64_t weight = weights.scales[column / kBlockSize] * weights.level(weights.codes[column]);
    output[column] = finish_row(weight << kWideFractionBits, weights.factors[0], bias, saturate);
  }
  return saturate.count();
}

int64_t linear(const PackedMatrix& matrix, std::span<const std::span<const Block>> inputs,
               std::span<const std::span<Wide>> outputs, const Kernels& kernels, ThreadPool& pool) {
  if (inputs.empty()) return 0;
  const int tokens = static_cast<int>(inputs.size()), rows = static_cast<int>(outputs[0].size());
  const int groups = block_count(matrix.columns), panels = panel_count(rows);
  const int passes = static_cast<int>(ceil_div(tokens, kTokensPerPass));
  const auto first_token = [&](int64_t pass) { return static_cast<int>(tokens * pass / passes); };

  const auto operands = std::make_unique_for_overwrite<Operand[]>(int64_t{tokens} * groups);  // [pass][group][token]
  pool.parallel_for(passes, [&](int64_t pass) {
    const int first = first_token(pass), end = first_token(pass + 1);
    Operand* next = &operands[int64_t{first} * groups];
    for (int group = 0; group < groups; ++group) {
      for (int token = first; token < end; ++token) *next++ = prepare(inputs[token][group]);
    }
  });

  const int64_t weights = int64_t{rows} * matrix.columns;
  const int64_t items = std::min<int64_t>(panels, ceil_div(weights * std::min(tokens, 4), kWeightsPerItem));
  std::atomic<int64_t> saturations = 0;
  pool.parallel_for(items, [&](int64_t item) {
    Saturator saturate;
    alignas(64) std::array<PanelSums, kTokensPerPass> sums;
    for (int pass = 0; pass < passes; ++pass) {
      const int first = first_token(pass), count = first_token(pass + 1) - first;
      for (int panel = panels * item / items; panel < panels * (item + 1) / items; ++panel) {
        std::fill_n(sums.begin(), count, PanelSums{});
        kernels.multiply_panel(matrix, panel, &operands[int64_t{first} * groups], std::span(sums).first(count));
        for (int row = panel * kPanelRows; row < std::min(rows, (panel + 1) * kPanelRows); ++row) {
          const Factor factor = matrix.factors[row];
          const Wide bias = matrix.biases.empty() ? 0 : matrix.biases[row];
          for (int token = 0; token < count; ++token) {
            outputs[first + token][row] = finish_row(sums[token].of_row(row % kPanelRows), factor, bias, saturate);
          }
        }
      }
    }
    saturations += saturate.count();
  });
  return saturations;
}

}  // namespace hardwire
