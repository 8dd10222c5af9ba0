// A temporary folder, for the ROM files that a model loads when it first runs.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

#include "models/support/environment.h"
#include "models/support/error.h"

namespace hardwire {

class ScratchFolder {
 public:
  ScratchFolder() {
    const std::filesystem::path parent = environment("TMPDIR", "/tmp");
    std::string name = parent / "hardwire-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw InputError("cannot write the ROM files in " + parent.string() + ": " + std::strerror(errno),
                       "set TMPDIR to a folder that you can write");
    }
    path_ = name;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace hardwire
