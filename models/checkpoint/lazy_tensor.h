// Tensors as recipes for reading them, so that one layout can be presented as another without a copy.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "models/checkpoint/float_tensor.h"

namespace hardwire {

// The functions have the contracts of TensorSource's.
struct LazyTensor {
  std::string file, name;  // Where the values are stored, for errors.
  Extents extents;
  std::function<void()> check_type;
  std::function<void(int64_t first, std::span<float> out)> read;
};

using LazyTensors = std::map<std::string, LazyTensor>;

LazyTensor lazy_tensor(const std::shared_ptr<const TensorSource>& source, const std::string& name, Extents extents);
LazyTensors lazy_tensors_of(const std::shared_ptr<const TensorSource>& source);
FloatTensor to_float_tensor(LazyTensor tensor);

// Consecutive values of `whole`, from the index `first`.
LazyTensor part_of(const LazyTensor& whole, int64_t first, Extents extents);

// Takes `first_run` values from `first`, then `second_run` from `second`, and so on to their ends.
LazyTensor alternated(const LazyTensor& first, int64_t first_run, const LazyTensor& second, int64_t second_run,
                      Extents extents);

// Swaps the last two dimensions. Each thread keeps the matrix that it read last, so read them one after another.
LazyTensor transposed(const LazyTensor& tensor);

}  // namespace hardwire
