// A tensor that a network expects in its checkpoint.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hardwire {

inline constexpr char kHeadTensor[] = "lm_head.weight";

// Row-major, with a row for each output. A gain or a bias is one row.
struct TensorShape {
  enum class Kind { kMatrix, kBias, kGain };
  std::string name;
  int rows = 0, columns = 0;
  Kind kind = Kind::kMatrix;

  int64_t elements() const { return int64_t{rows} * columns; }
  // As a checkpoint stores the tensor: a gain or a bias has one dimension.
  std::vector<int64_t> extents() const {
    return kind == Kind::kMatrix ? std::vector<int64_t>{rows, columns} : std::vector<int64_t>{columns};
  }
};

inline int64_t count_elements(const std::vector<TensorShape>& tensors) {
  int64_t count = 0;
  for (const TensorShape& tensor : tensors) count += tensor.elements();
  return count;
}

}  // namespace hardwire
