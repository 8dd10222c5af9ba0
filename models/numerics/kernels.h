// The two inner loops that take nearly all of this computer's time, once for each instruction set.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "models/numerics/instruction_set.h"
#include "models/numerics/kv_tile.h"
#include "models/numerics/packing.h"
#include "models/numerics/tables.h"

namespace hardwire {

// A block of activations, ready to multiply. SIMD wants unsigned weights, so a kernel adds a constant to the levels,
// and starts each sum at minus that constant times the activations.
struct Operand {
  std::array<int8_t, kBlockSize> values;
  uint32_t power;                       // 2^exponent
  std::array<int16_t, 2> narrow_start;  // For kNarrowLevel: over the first two values of each quad, and the last two.
  int32_t unsigned_start;               // For 128.
};

// One token's exact sums for the rows of a panel. Widening multiplies take even and odd lanes apart.
struct PanelSums {
  std::array<int64_t, kPanelRows / 2> even, odd;
  int64_t& of_row(int row) { return (row % 2 == 0 ? even : odd)[row / 2]; }
};

struct HeadQuery {
  std::span<const int16_t> values;  // Padded with zeros to KvTile::padded().
  int exponent = 0;
  int kv_bits = 0;
  const SoftCap* cap = nullptr;  // On the scores.

  // Takes the product with a key's mantissas to a score, if that key's exponent is 0.
  int score_shift() const { return 2 * kWideFractionBits - kScoreFractionBits - exponent; }
};

// The head's output is numerators * 2^(exponent + kSumGuardBits) / denominator.
struct SoftmaxSums {
  int64_t denominator = 0;
  int exponent = 0;
  int64_t saturated_scores = 0;
  int top = 0;  // The highest exp_whole() of a score.
};

struct Kernels {
  // Adds to each token's sums. `operands` is [group][token].
  void (*multiply_panel)(const PackedMatrix& matrix, int panel, const Operand* operands, std::span<PanelSums> sums);
  // Adds to `numerators`, which is as long as the query.
  SoftmaxSums (*weigh_values)(const HeadQuery& query, std::span<const KvRun> context, std::span<int64_t> numerators);
};

// A set that this computer lacks is an InputError.
const Kernels& kernels_for(InstructionSet set);

namespace portable {
void multiply_panel(const PackedMatrix& matrix, int panel, const Operand* operands, std::span<PanelSums> sums);
SoftmaxSums weigh_values(const HeadQuery& query, std::span<const KvRun> context, std::span<int64_t> numerators);
}  // namespace portable

namespace avx2 {
void multiply_panel(const PackedMatrix& matrix, int panel, const Operand* operands, std::span<PanelSums> sums);
SoftmaxSums weigh_values(const HeadQuery& query, std::span<const KvRun> context, std::span<int64_t> numerators);
}  // namespace avx2

namespace avx512 {
void multiply_panel(const PackedMatrix& matrix, int panel, const Operand* operands, std::span<PanelSums> sums);
}  // namespace avx512

}  // namespace hardwire
