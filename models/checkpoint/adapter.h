// The weights of a LoRA adapter, as `peft` saves them beside a checkpoint.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "models/checkpoint/float_tensor.h"
#include "models/checkpoint/model.h"

namespace hardwire {

class Adapter {
 public:
  // The update is left x right, of rows x rank and rank x columns. `left` includes the scale.
  struct Update {
    int64_t rank = 0, columns = 0;
    std::vector<float> left, right;
  };

  // Checks that the file holds the tensors that the adapter's config implies for the model, and no others.
  explicit Adapter(const Model& model);

  // Whole tensors that take the place of the checkpoint's, under the checkpoint's names.
  const FloatTensors& replacements() const { return replacements_; }

  // By the name of the tensor that each changes.
  const std::map<std::string, Update>& updates() const { return updates_; }

  // Adds to some rows of a tensor, if the adapter targets the tensor. A row gets the same bits whichever rows are read
  // with it.
  void add_update(const std::string& tensor, int64_t first_row, int64_t rows, float* values) const;

 private:
  std::string file_;
  FloatTensors replacements_;
  std::map<std::string, Update> updates_;
};

}  // namespace hardwire
