#include "models/support/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "models/support/error.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail(std::string_view action, const fs::path& path, int cause) {
  throw InputError(fmt::format("cannot {} {}: {}", action, path.string(), std::strerror(cause)));
}

// Returns 0, or the cause of the failure.
int write_directly(const fs::path& path, std::string_view contents) {
  std::ofstream out(path, std::ios::binary);
  out.write(contents.data(), static_cast<std::streamsize>(contents.size()));
  out.close();
  return out ? 0 : errno;
}

}  // namespace

std::string read_text(const fs::path& path, size_t max_bytes) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail("read", path, EISDIR);
  std::ifstream in(path, std::ios::binary);
  if (!in) fail("read", path, errno);
  const auto check_size = [&](size_t bytes) {
    if (bytes <= max_bytes) return;
    throw InputError(
        fmt::format("{} is larger than {} MiB, the limit for a file of its kind", path.string(), max_bytes / kMiB),
        "check that it is the file you meant");
  };
  std::string text;
  std::error_code is_stream;
  if (const size_t bytes = fs::file_size(path, is_stream); !is_stream) {
    check_size(bytes);
    text.reserve(bytes);
  }
  for (std::array<char, 1 << 16> piece; in.read(piece.data(), piece.size()), in.gcount() > 0;) {
    check_size(text.size() + in.gcount());
    text.append(piece.data(), in.gcount());
  }
  if (in.bad()) fail("read", path, errno);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw InputError(path.string() + " is UTF-16 text", "save it as UTF-8");
  }
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

void write_file(const fs::path& path, std::string_view contents) {
  const fs::path draft = fmt::format("{}.{}.draft", path.string(), getpid());
  int cause = write_directly(draft, contents);
  if (cause == 0 && rename(draft.c_str(), path.c_str()) != 0) cause = errno;
  if (cause == 0) return;
  std::error_code ignored;
  fs::remove(draft, ignored);
  fail("write", path, cause);
}

MappedFile::MappedFile(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail("read", path, errno);
  struct stat status{};
  int cause = fstat(descriptor, &status) == 0 ? 0 : errno;
  if (cause == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
    const auto size = static_cast<size_t>(status.st_size);
    void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (address == MAP_FAILED) {
      cause = errno;
    } else {
      bytes_ = {static_cast<const std::byte*>(address), size};
    }
  }
  close(descriptor);
  if (cause != 0) fail("read", path, cause);
  if (S_ISDIR(status.st_mode)) fail("read", path, EISDIR);
  if (!S_ISREG(status.st_mode)) throw InputError(path.string() + " is a pipe or a device", "give an ordinary file");
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

}  // namespace hardwire
