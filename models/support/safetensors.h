// The safetensors format: an 8-byte length, a JSON header of that length, then the tensors' bytes with no gaps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "models/support/file.h"

namespace hardwire {

struct TensorInfo {
  std::string name;
  std::string dtype;  // As the format spells it: "F32", "BF16", "I8", "U8", "I32", ...
  std::vector<int64_t> shape;

  int64_t size_bytes() const;
};

struct StoredTensor : TensorInfo {
  std::span<const std::byte> bytes;  // Other programs' files need not be aligned.
};

using TensorMetadata = std::map<std::string, std::string>;

// A mapped file whose header has been checked. Any damage is an InputError that names the file.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  const TensorMetadata& metadata() const { return metadata_; }
  const std::map<std::string, StoredTensor>& tensors() const { return tensors_; }
  const StoredTensor* find(const std::string& name) const;

  // Lets some of a tensor's bytes leave resident memory. They stay readable.
  void release(std::span<const std::byte> bytes) const;

 private:
  std::filesystem::path path_;
  MappedFile file_;
  TensorMetadata metadata_;
  std::map<std::string, StoredTensor> tensors_;
};

// Takes the bytes of the declared tensors in order, in pieces of any size. The same inputs give the same file.
// A file that is not finished is removed.
class SafetensorsWriter {
 public:
  // Each tensor starts on a multiple of `alignment` bytes. Filler tensors, which SafetensorsFile hides, close the gaps.
  SafetensorsWriter(std::filesystem::path path, const std::vector<TensorInfo>& tensors,
                    const TensorMetadata& metadata = {}, int alignment = 64);
  ~SafetensorsWriter();
  SafetensorsWriter(const SafetensorsWriter&) = delete;
  SafetensorsWriter& operator=(const SafetensorsWriter&) = delete;

  void write(std::span<const std::byte> bytes);
  void write(const std::string& name, std::span<const std::byte> bytes);  // Instead: whole tensors, in any order.
  void finish();

 private:
  struct Extent {
    int64_t begin, end;
    std::string name;
  };
  void put(const void* data, int64_t size);
  void abandon();
  [[noreturn]] void fail();

  std::filesystem::path path_;
  std::FILE* file_ = nullptr;
  std::vector<Extent> extents_;  // Of the tensors that are not empty.
  size_t next_extent_ = 0;
  int64_t offset_ = 0;
};

}  // namespace hardwire
