// A tensor that a network expects in its checkpoint.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hardwire {

inline constexpr char kHeadTensor[] = "lm_head.weight";

// In the name of the experts' tensors, {} stands for an expert's number.
inline bool is_numbered(const std::string& name) { return name.find("{}") != std::string::npos; }
inline std::string numbered(std::string name, int copy) {
  return name.replace(name.find("{}"), 2, std::to_string(copy));
}

// Row-major, with a row for each output. A gain or a bias is one row.
struct TensorShape {
  enum class Kind { kMatrix, kBias, kGain };
  std::string name;
  int rows = 0, columns = 0;
  Kind kind = Kind::kMatrix;
  std::vector<int64_t> stacked;  // The extents, if the rows lie along several dimensions or a gain has several rows.

  int64_t elements() const { return int64_t{rows} * columns; }
  // As a checkpoint stores the tensor: a gain or a bias has one dimension.
  std::vector<int64_t> extents() const {
    if (!stacked.empty()) return stacked;
    return kind == Kind::kMatrix ? std::vector<int64_t>{rows, columns} : std::vector<int64_t>{columns};
  }
};

inline int64_t count_elements(const std::vector<TensorShape>& tensors) {
  int64_t count = 0;
  for (const TensorShape& tensor : tensors) count += tensor.elements();
  return count;
}

}  // namespace hardwire
