#include "models/support/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "models/support/error.h"
#include "models/support/text_reader.h"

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
  TextReader file(path, max_bytes);
  std::string text;
  std::error_code is_stream;
  if (const size_t bytes = fs::file_size(path, is_stream); !is_stream) text.reserve(bytes);
  file.append_to(text, max_bytes + 1);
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
