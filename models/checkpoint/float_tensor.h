// A tensor that a safetensors file holds in F32, F16 or BF16, read as float.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "models/network/shape.h"

namespace hardwire {

class SafetensorsFile;
struct StoredTensor;

// Converted, checked and released while they are in the processor's cache.
inline constexpr int64_t kPieceValues = 1 << 18;
inline constexpr char kUseUnquantized[] = "use the unquantised checkpoint; this one's shape can still be timed";

// Copies are cheap, and keep the file mapped.
class FloatTensor {
 public:
  FloatTensor(std::shared_ptr<const SafetensorsFile> file, const StoredTensor& stored);

  std::string file_name() const;

  // Refuses another type, or another shape than the one that the file `config` implies. Reads need this check.
  void check(const TensorShape& wanted, const std::string& config) const;

  // Row-major. NaN or infinity is an InputError that names the place.
  void read_rows(int64_t first_row, int64_t count, float* out) const;

  int64_t rows() const;
  int64_t columns() const;

 private:
  std::shared_ptr<const SafetensorsFile> file_;
  const StoredTensor* stored_;
};

using FloatTensors = std::map<std::string, FloatTensor>;

FloatTensors open_tensors(const std::filesystem::path& path);

bool all_finite(std::span<const float> values);

}  // namespace hardwire
