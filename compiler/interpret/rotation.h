// The rotation of the residual stream: fixed random signs, then a Hadamard transform of each block. It spreads a few
// large channels over many, and being orthogonal it commutes with an RMS norm that has no gain.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace hardwire {

class Rotation {
 public:
  // Blocks are the largest power of two that divides `width`.
  explicit Rotation(int width);

  // Each takes any number of rows of `width` values.
  void apply(std::span<float> rows) const;
  void undo(std::span<float> rows) const;

  // `matrix` has `width` rows.
  void apply_to_columns(std::span<float> matrix) const;

 private:
  int64_t block_;
  std::vector<float> signs_;  // Over the square root of the block, which makes the transform orthogonal.
};

}  // namespace hardwire
