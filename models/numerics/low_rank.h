// The LoRA unit's arithmetic: a matrix's result gains up x (down x input). docs/arithmetic.md is the specification.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/isa/format.h"

namespace hardwire {

// Signed 8-bit weights, with a factor for each row.
struct Int8Matrix {
  int rows = 0, columns = 0;
  std::vector<int8_t> weights;  // [row][column]
  std::vector<Factor> factors;  // [row]

  // Rounds to nearest, with each row's largest weight at 127. `real` may have fewer rows, and the others are zero.
  static Int8Matrix encode(int rows, int columns, std::span<const float> real);
};

struct LowRankUpdate {
  Int8Matrix down, up;  // Of rank x columns, and of rows x rank.

  // As the host sends it: for `down` and then for `up`, a word for each row's factor, then the weights, four to a word.
  static int64_t words(int rank, int rows, int columns);
  void append_to(std::vector<uint32_t>& words) const;
  static LowRankUpdate take(std::span<const uint32_t>& words, int rank, int rows, int columns);

  bool is_zero() const;

  // Each returns how many values saturated. A group of dies that divides the columns adds up its exact sums between
  // the two.
  int64_t project(std::span<const Block> input, std::vector<Wide>& projection) const;
  int64_t add_to(std::span<const Wide> projection, std::span<Wide> output) const;
};

}  // namespace hardwire
