// A model's weights: safetensors in one file or in shards, read as float, with any adapter beside them merged in.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "models/checkpoint/float_tensor.h"
#include "models/checkpoint/model.h"

namespace hardwire {

class Adapter;

// Copies are cheap. Reads may run on several threads at once, and leave none of the file resident.
class Checkpoint {
 public:
  // Checks that the files hold the tensors of the shape, and no others. Says why if the model has no usable weights.
  explicit Checkpoint(const Model& model);

  const NetworkShape& shape() const { return shape_; }

  // Row-major. An empty name gives an empty vector. NaN or infinity is an InputError that names the place.
  std::vector<float> read(const std::string& tensor) const;
  void read_rows(const std::string& tensor, int64_t first_row, int64_t rows, float* out) const;

  // Reads everything once, so that a long job fails at its start. Returns a checksum of the values, which tells
  // fine-tunes of one shape apart, and is the same however they are split over files.
  std::string check_values() const;

 private:
  NetworkShape shape_;
  FloatTensors tensors_;
  std::shared_ptr<const Adapter> adapter_;
};

}  // namespace hardwire
