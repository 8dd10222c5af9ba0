// One tensor of a TensorSource, with the checks that every source needs.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "models/checkpoint/tensor_shape.h"
#include "models/checkpoint/tensor_source.h"

namespace hardwire {

// So many values are decoded and checked at a time, while they are in the processor's cache.
inline constexpr int64_t kPieceValues = 1 << 18;

// Copies are cheap, and keep the source open.
class FloatTensor {
 public:
  FloatTensor(std::shared_ptr<const TensorSource> source, std::string name, Extents extents);

  std::string source_name() const { return source_->name(); }

  // Refuses a type that cannot be decoded, or another shape than the file `config` implies. Call it before any read.
  void check(const TensorShape& wanted, const std::string& config) const;

  // Row-major. NaN or infinity is an InputError that names the row and column.
  void read_rows(int64_t first_row, int64_t count, float* out) const;

  int64_t rows() const;  // Along all dimensions but the last.
  int64_t columns() const { return extents_.back(); }

 private:
  std::shared_ptr<const TensorSource> source_;
  std::string name_;
  Extents extents_;
};

using FloatTensors = std::map<std::string, FloatTensor>;

FloatTensors tensors_of(const std::shared_ptr<const TensorSource>& source);

bool all_finite(std::span<const float> values);

}  // namespace hardwire
