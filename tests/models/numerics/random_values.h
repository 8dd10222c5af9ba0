// Seeded operands for the arithmetic's tests.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "models/numerics/instruction_set.h"
#include "models/numerics/rom.h"
#include "models/support/random.h"

namespace hardwire::testing {

inline std::vector<Wide> normal_values(Random& random, int count, double deviation) {
  std::vector<Wide> values(count);
  for (Wide& value : values) value = encode_wide(deviation * random.normal());
  return values;
}

inline void dequantize(std::span<const Block> blocks, std::span<Wide> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    const Block& block = blocks[i / kBlockSize];
    values[i] = Wide{block.values[i % kBlockSize]} << block.exponent;
  }
}

// Sums of levels stay within +-level_limit, and outputs are about as large as inputs.
inline QuantizedMatrix random_matrix(Random& random, const Matrix& shape, int level_limit) {
  QuantizedMatrix matrix(shape);
  const int share = level_limit / static_cast<int>(shape.planes.size());
  const int bits = weight_bits(shape.planes);
  for (Levels& levels : matrix.levels) {
    for (int8_t& level : levels) level = static_cast<int8_t>(random.between(-share, share));
  }
  for (uint8_t& code : matrix.codes) code = static_cast<uint8_t>(random.next() >> (64 - bits));
  for (int8_t& scale : matrix.scales) scale = static_cast<int8_t>(random.between(kMinGroupScale, kMaxGroupScale));
  for (Factor& factor : matrix.factors) {
    factor = encode_factor(random.normal() / (8 * level_limit * std::sqrt(shape.columns)));
  }
  for (Wide& bias : matrix.biases) bias = encode_wide(random.normal());
  return matrix;
}

inline constexpr std::array kInstructionSets = {InstructionSet::kPortable, InstructionSet::kAvx2,
                                                InstructionSet::kAvx512Vnni};

}  // namespace hardwire::testing
