#include "models/support/draft_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "models/support/error.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

// Without this, a crash of the machine could leave the new name on files that never reached the disk.
void flush(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int cause = descriptor >= 0 && fsync(descriptor) == 0 ? 0 : errno;
  if (descriptor >= 0) close(descriptor);
  if (cause != 0 && cause != EINVAL) throw fs::filesystem_error("cannot write", path, {cause, std::generic_category()});
}

}  // namespace

DraftFolder::DraftFolder(const fs::path& target) : target_(fs::weakly_canonical(fs::absolute(target))) {
  if (!target_.has_filename()) target_ = target_.parent_path();
  hidden_ = target_.parent_path() / fmt::format(".{}.unfinished", target_.filename().string());
  fs::create_directories(hidden_);
  lock_ = open(hidden_.c_str(), O_RDONLY | O_CLOEXEC);
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    throw InputError("another process is writing " + target.string(), "wait for it, or choose another name");
  }
  fs::remove_all(path());
  fs::create_directory(path());
}

DraftFolder::~DraftFolder() {
  std::error_code ignored;
  fs::remove_all(path(), ignored);
  // These go only if they are empty.
  fs::remove(work_folder(), ignored);
  fs::remove(hidden_, ignored);
  close(lock_);
}

void DraftFolder::publish() {
  for (const auto& entry : fs::recursive_directory_iterator(path())) flush(entry.path());
  flush(path());
  if (renameat2(AT_FDCWD, path().c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) != 0) {
    // There is nothing to swap with, or the file system cannot swap: then the old contents step aside first.
    const fs::path old = hidden_ / "old";
    if (fs::exists(target_)) {
      fs::remove_all(old);
      fs::rename(target_, old);
    }
    fs::rename(path(), target_);
  }
  fs::remove_all(hidden_);
}

}  // namespace hardwire
