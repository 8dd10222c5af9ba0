// A fresh folder in $TMPDIR, removed with everything in it at the end of its scope.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

#include "models/support/environment.h"
#include "models/support/error.h"

namespace hardwire {

class TempFolder {
 public:
  TempFolder() {
    const std::filesystem::path parent = environment("TMPDIR", "/tmp");
    std::string name = parent / "hardwire-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw InputError("cannot make a temporary folder in " + parent.string() + ": " + std::strerror(errno),
                       "set TMPDIR to a folder that you can write");
    }
    path_ = name;
  }
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace hardwire
