// A file with no name in $TMPDIR, which goes when it is closed, even if the process is killed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace hardwire {

class ScratchFile {
 public:
  ScratchFile();
  ~ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  // Returns the offset of the bytes.
  int64_t append(std::span<const std::byte> bytes);
  void read(int64_t offset, std::span<std::byte> bytes) const;

 private:
  int descriptor_;
  int64_t size_ = 0;
};

}  // namespace hardwire
