#include "models/support/scratch_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>

#include "models/support/environment.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

std::string folder() { return environment("TMPDIR", "/tmp"); }

// Not an InputError, which a sweep or a report would take for a verdict on the design.
[[noreturn]] void fail(std::string_view action) {
  const std::string cause = std::strerror(errno);
  throw Error(fmt::format("cannot {} a temporary file in {}: {}", action, folder(), cause),
              "set TMPDIR to a folder that you can write, with more room");
}

}  // namespace

ScratchFile::ScratchFile() {
  std::string name = folder() + "/hardwire-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail("make");
  unlink(name.c_str());
}

ScratchFile::~ScratchFile() { close(descriptor_); }

int64_t ScratchFile::append(std::span<const std::byte> bytes) {
  const int64_t offset = size_;
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), size_);
    if (written < 0) fail("write");
    size_ += written;
    bytes = bytes.subspan(written);
  }
  return offset;
}

void ScratchFile::read(int64_t offset, std::span<std::byte> bytes) const {
  if (pread(descriptor_, bytes.data(), bytes.size(), offset) != std::ssize(bytes)) fail("read");
}

}  // namespace hardwire
