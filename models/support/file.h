// Reading and writing whole files. A failure is an InputError that names the file and the cause.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace hardwire {

inline constexpr size_t kMiB = size_t{1} << 20;

// A text file, without its UTF-8 byte order mark. UTF-16 is refused by name, and so is a larger file or stream.
std::string read_text(const std::filesystem::path& path, size_t max_bytes = 256 * kMiB);

// Writes under another name and renames, so that a reader sees the old contents or the new, whole.
void write_file(const std::filesystem::path& path, std::string_view contents);

// A file mapped read-only into memory.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::span<const std::byte> bytes() const { return bytes_; }
  std::string_view text() const { return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()}; }

 private:
  std::span<const std::byte> bytes_;
};

}  // namespace hardwire
