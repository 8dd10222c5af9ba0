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

// The one spelling that is both checked and replaced. Dropping `missing/..` can bring a link to light, hence twice.
fs::path resolve(const fs::path& target) {
  if (target.empty()) throw InputError("the name of the folder to write is empty");
  fs::path path = fs::weakly_canonical(fs::weakly_canonical(fs::absolute(target)));
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace

DraftFolder::DraftFolder(const fs::path& target, Check check) : target_(resolve(target)), check_(check) {
  check_target();
  hidden_ = target_.parent_path() / fmt::format(".{}.unfinished", target_.filename().string());
  std::error_code error;
  fs::create_directories(hidden_, error);
  if (error) throw InputError(fmt::format("cannot write {}: {}", target.string(), error.message()));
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

void DraftFolder::check_target() const {
  const fs::file_status status = fs::symlink_status(target_);
  if (!fs::exists(status)) return;
  if (!fs::is_directory(status) || fs::equivalent(target_, ".")) {
    const char* what = fs::is_directory(status) ? "it is the current folder" : "it is not a folder";
    throw InputError(fmt::format("will not replace {}: {}", target_.string(), what), "another -o");
  }
  if (!fs::is_empty(target_)) check_(target_);
}

void DraftFolder::publish() {
  for (const auto& entry : fs::recursive_directory_iterator(path())) flush(entry.path());
  flush(path());
  check_target();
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
