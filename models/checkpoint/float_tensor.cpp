#include "models/checkpoint/float_tensor.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "models/checkpoint/stored_tensors.h"
#include "models/support/error.h"
#include "models/support/text.h"

namespace hardwire {

std::string describe_extents(const Extents& extents) {
  std::vector<std::string> numbers;
  numbers.reserve(extents.size());
  for (const int64_t extent : extents) numbers.push_back(std::to_string(extent));
  return "[" + join(numbers) + "]";
}

FloatTensor::FloatTensor(std::shared_ptr<const TensorSource> source, std::string name, Extents extents)
    : source_(std::move(source)), name_(std::move(name)), extents_(std::move(extents)) {}

int64_t FloatTensor::rows() const {
  return std::accumulate(extents_.begin(), extents_.end() - 1, int64_t{1}, std::multiplies());
}

void FloatTensor::check(const TensorShape& wanted, const std::string& config) const {
  source_->check_type(name_);
  if (extents_ == wanted.extents()) return;
  throw InputError(fmt::format("{}: {} has the shape {}, and {} implies {}", source_name(), name_,
                               describe_extents(extents_), config, describe_extents(wanted.extents())),
                   "check that the config and the weights are of the same model");
}

void FloatTensor::read_rows(int64_t first_row, int64_t count, float* out) const {
  if (first_row < 0 || count < 0 || count > rows() - first_row) {
    throw std::out_of_range(fmt::format("{} has no {} rows from row {}", name_, count, first_row));
  }
  for (int64_t done = 0; done < count * columns(); done += kPieceValues) {
    const int64_t first = first_row * columns() + done;
    const std::span<float> values(out + done, std::min(kPieceValues, count * columns() - done));
    source_->read(name_, first, values);
    if (all_finite(values)) continue;
    const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
    const int64_t index = first + (bad - values.begin());
    throw InputError(fmt::format("{}: {} holds {} at row {}, column {}", source_name(), name_,
                                 std::isnan(*bad) ? "NaN" : "infinity", index / columns(), index % columns()),
                     "the checkpoint is damaged, or overflowed when it was converted; get it again");
  }
}

FloatTensors tensors_of(const std::shared_ptr<const TensorSource>& source) {
  FloatTensors tensors;
  for (auto& [name, extents] : source->tensors()) tensors.try_emplace(name, source, name, std::move(extents));
  return tensors;
}

// With no early exit, so that the loop vectorises.
bool all_finite(std::span<const float> values) {
  constexpr uint32_t kExponent = 0x7f800000;
  int bad = 0;
  for (const float value : values) bad |= (std::bit_cast<uint32_t>(value) & kExponent) == kExponent ? 1 : 0;
  return bad == 0;
}

}  // namespace hardwire
