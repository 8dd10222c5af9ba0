// The rotation of the residual stream: fixed random signs, then a Hadamard transform of each run of channels. The
// rotation spreads a few large channels over many. Being orthogonal, it commutes with an RMS norm that has no gain.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace hardwire {

class Rotation {
 public:
  // The size of the transform is the largest power of two that divides `width`.
  explicit Rotation(int width);

  // Each takes any number of rows of `width` values.
  void apply(std::span<float> rows) const;
  void undo(std::span<float> rows) const;

  // `matrix` has `width` rows.
  void apply_to_columns(std::span<float> matrix) const;

 private:
  int64_t size_;
  std::vector<float> signs_;  // Over the square root of size_, which makes the transform orthogonal.
};

}  // namespace hardwire
