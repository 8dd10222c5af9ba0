// Where a checkpoint's tensors are stored. A new format of weights is a new implementation of TensorSource.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace hardwire {

using Extents = std::vector<int64_t>;  // A tensor's size in each dimension, outermost first.

inline constexpr char kUseUnquantized[] = "use the unquantised checkpoint; this one's shape can still be timed";

// A source only decodes. Checkpoint checks the names and extents against the network, and the values for NaN.
class TensorSource {
 public:
  virtual ~TensorSource() = default;

  virtual std::string name() const = 0;  // For errors: a file's path, for example.
  virtual std::map<std::string, Extents> tensors() const = 0;

  // Throws an InputError if the tensor is stored in a type that `read` cannot decode.
  virtual void check_type(const std::string& tensor) const = 0;

  // Decodes consecutive values of a row-major tensor, from the index `first`. Several threads may call this at once.
  virtual void read(const std::string& tensor, int64_t first, std::span<float> out) const = 0;
};

// One safetensors file, with tensors in F32, F16 or BF16. Reads leave none of the file resident.
std::shared_ptr<const TensorSource> open_safetensors(const std::filesystem::path& path);

// Tensors that a program has made.
class MemorySource final : public TensorSource {
 public:
  // Adds or replaces a tensor. `values` is row-major.
  void set(const std::string& tensor, Extents extents, std::vector<float> values);

  std::string name() const override { return "the weights in memory"; }
  std::map<std::string, Extents> tensors() const override { return extents_; }
  void check_type(const std::string& /*tensor*/) const override {}
  void read(const std::string& tensor, int64_t first, std::span<float> out) const override;

 private:
  std::map<std::string, Extents> extents_;
  std::map<std::string, std::vector<float>> values_;
};

}  // namespace hardwire
