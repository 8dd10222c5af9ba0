#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "models/checkpoint/tensor_source.h"

namespace hardwire {

void MemorySource::set(const std::string& tensor, Extents extents, std::vector<float> values) {
  const int64_t size = std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies());
  if (size != std::ssize(values)) {
    throw std::invalid_argument(fmt::format("{} has {} values, but its extents need {}", tensor, values.size(), size));
  }
  extents_[tensor] = std::move(extents);
  values_[tensor] = std::move(values);
}

void MemorySource::read(const std::string& tensor, int64_t first, std::span<float> out) const {
  std::copy_n(values_.at(tensor).begin() + first, out.size(), out.begin());
}

}  // namespace hardwire
