#include "models/checkpoint/float_tensor.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <utility>

#include "models/support/error.h"
#include "models/support/safetensors.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

// Every F16 value, by its bits.
std::vector<float> half_values() {
  std::vector<float> values(1 << 16);
  for (int bits = 0; bits < 1 << 15; ++bits) {
    const int exponent = bits >> 10;
    const int fraction = bits & 1023;
    float value = std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : 1024 + fraction), exponent - 25);
    if (exponent == 31) value = fraction == 0 ? std::numeric_limits<float>::infinity() : std::nanf("");
    values[bits] = value;
    values[bits + (1 << 15)] = -value;
  }
  return values;
}

void convert(const std::string& dtype, const std::byte* in, std::span<float> out) {
  const auto bits_at = [in](size_t index) {
    uint16_t bits = 0;
    std::memcpy(&bits, in + 2 * index, 2);
    return uint32_t{bits};
  };
  if (dtype == "F32") {
    std::memcpy(out.data(), in, out.size_bytes());
  } else if (dtype == "BF16") {
    for (size_t i = 0; i < out.size(); ++i) out[i] = std::bit_cast<float>(bits_at(i) << 16);
  } else {
    static const std::vector<float> kHalves = half_values();
    for (size_t i = 0; i < out.size(); ++i) out[i] = kHalves[bits_at(i)];
  }
}

std::string describe(const std::vector<int64_t>& shape) {
  std::vector<std::string> extents;
  extents.reserve(shape.size());
  for (const int64_t extent : shape) extents.push_back(std::to_string(extent));
  return "[" + join(extents) + "]";
}

}  // namespace

FloatTensor::FloatTensor(std::shared_ptr<const SafetensorsFile> file, const StoredTensor& stored)
    : file_(std::move(file)), stored_(&stored) {}

std::string FloatTensor::file_name() const { return file_->path(); }
int64_t FloatTensor::rows() const { return stored_->shape.size() == 2 ? stored_->shape[0] : 1; }
int64_t FloatTensor::columns() const { return stored_->shape.back(); }

void FloatTensor::check(const TensorShape& wanted, const std::string& config) const {
  const auto& [name, dtype, shape] = static_cast<const TensorInfo&>(*stored_);
  if (dtype != "F32" && dtype != "F16" && dtype != "BF16") {
    throw InputError(fmt::format("{}: {} is {}; only F32, F16 and BF16 are supported", file_name(), name, dtype),
                     dtype == "F64" ? "save it as F32" : kUseUnquantized);
  }
  std::vector<int64_t> implied = {wanted.rows, wanted.columns};
  if (wanted.kind != TensorShape::Kind::kMatrix) implied.erase(implied.begin());
  if (shape != implied) {
    throw InputError(fmt::format("{}: {} has the shape {}, and {} implies {}", file_name(), name, describe(shape),
                                 config, describe(implied)),
                     "check that the config and the weights are of the same model");
  }
}

void FloatTensor::read_rows(int64_t first_row, int64_t count, float* out) const {
  if (first_row < 0 || count < 0 || count > rows() - first_row) {
    throw std::out_of_range(fmt::format("{} has no {} rows from row {}", stored_->name, count, first_row));
  }
  const int64_t value_bytes = stored_->dtype == "F32" ? 4 : 2;
  for (int64_t done = 0; done < count * columns(); done += kPieceValues) {
    const int64_t first = first_row * columns() + done;
    const std::span<float> values(out + done, std::min(kPieceValues, count * columns() - done));
    const auto bytes = stored_->bytes.subspan(first * value_bytes, values.size() * value_bytes);
    convert(stored_->dtype, bytes.data(), values);
    file_->release(bytes);
    if (all_finite(values)) continue;
    const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
    const int64_t index = first + (bad - values.begin());
    throw InputError(fmt::format("{}: {} holds {} at row {}, column {}", file_name(), stored_->name,
                                 std::isnan(*bad) ? "NaN" : "infinity", index / columns(), index % columns()),
                     "the checkpoint is damaged, or overflowed when it was converted; get it again");
  }
}

FloatTensors open_tensors(const std::filesystem::path& path) {
  const auto file = std::make_shared<const SafetensorsFile>(path);
  FloatTensors tensors;
  for (const auto& [name, stored] : file->tensors()) tensors.try_emplace(name, file, stored);
  return tensors;
}

// With no early exit, so that it vectorises.
bool all_finite(std::span<const float> values) {
  constexpr uint32_t kExponent = 0x7f800000;
  int bad = 0;
  for (const float value : values) bad |= (std::bit_cast<uint32_t>(value) & kExponent) == kExponent ? 1 : 0;
  return bad == 0;
}

}  // namespace hardwire
