// A large file of zeros that takes no disk space, for testing limits on a file's size.
#pragma once

#include <cstddef>
#include <filesystem>

#include "models/support/file.h"

namespace hardwire::testing {

inline void write_sparse_file(const std::filesystem::path& path, size_t bytes) {
  write_file(path, "");
  std::filesystem::resize_file(path, bytes);
}

}  // namespace hardwire::testing
