#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "models/checkpoint/tensor_source.h"
#include "models/support/error.h"
#include "models/support/safetensors.h"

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

class SafetensorsSource final : public TensorSource {
 public:
  explicit SafetensorsSource(const std::filesystem::path& path) : file_(path) {}

  std::string name() const override { return file_.path(); }

  std::map<std::string, Extents> tensors() const override {
    std::map<std::string, Extents> all;
    for (const auto& [tensor, stored] : file_.tensors()) all.emplace(tensor, stored.shape);
    return all;
  }

  void check_type(const std::string& tensor) const override {
    const std::string& dtype = file_.tensors().at(tensor).dtype;
    if (dtype == "F32" || dtype == "F16" || dtype == "BF16") return;
    throw InputError(fmt::format("{}: {} is {}; only F32, F16 and BF16 are supported", name(), tensor, dtype),
                     dtype == "F64" ? "save the tensor as F32" : kUseUnquantized);
  }

  void read(const std::string& tensor, int64_t first, std::span<float> out) const override {
    const StoredTensor& stored = file_.tensors().at(tensor);
    const int64_t value_bytes = stored.dtype == "F32" ? 4 : 2;
    const auto bytes = stored.bytes.subspan(first * value_bytes, out.size() * value_bytes);
    convert(stored.dtype, bytes.data(), out);
    file_.release(bytes);
  }

 private:
  SafetensorsFile file_;
};

}  // namespace

std::shared_ptr<const TensorSource> open_safetensors(const std::filesystem::path& path) {
  return std::make_shared<const SafetensorsSource>(path);
}

}  // namespace hardwire
