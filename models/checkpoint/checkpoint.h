// A model's weights as floats: checked against the network's tensors, and with any adapter merged in.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "models/checkpoint/float_tensor.h"
#include "models/checkpoint/model.h"

namespace hardwire {

class Adapter;

// Copies are cheap. Reads may run on several threads at once.
class Checkpoint {
 public:
  // Checks that the weights are exactly the model's tensors. Says why if the model has no usable weights.
  explicit Checkpoint(const Model& model);

  const NetworkShape& shape() const { return shape_; }

  int64_t rows_of(const std::string& tensor) const { return tensors_.at(tensor).rows(); }
  int64_t columns_of(const std::string& tensor) const { return tensors_.at(tensor).columns(); }

  // All reads are row-major. NaN or infinity is an InputError that names the row and column.
  std::vector<float> read(const std::string& tensor) const;
  void read_rows(const std::string& tensor, int64_t first_row, int64_t rows, float* out) const;
  // Fills `out` with rows of `columns` values, from a rectangle of the tensor with this top left corner.
  void read_slice(const std::string& tensor, int64_t first_row, int64_t first_column, int64_t columns,
                  std::span<float> out) const;

  // Reads everything once, so that a long job fails at its start. Returns a checksum of the values, which tells
  // fine-tunes of one shape apart, and is the same however the values are stored.
  std::string check_values() const;

 private:
  NetworkShape shape_;
  std::vector<TensorShape> expected_;
  FloatTensors tensors_;
  std::shared_ptr<const Adapter> adapter_;
};

}  // namespace hardwire
