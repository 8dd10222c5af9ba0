#include "models/support/output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <optional>
#include <utility>

#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/permissions.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail(const fs::path& path, int cause = errno) {
  throw InputError(fmt::format("cannot write {}: {}", path.string(), std::strerror(cause)));
}

[[noreturn]] void refuse(const fs::path& path, const std::string& why) {
  throw InputError(fmt::format("will not replace {}: {}", path.string(), why), "another name, or move it away first");
}

bool is_open_as(int descriptor, const fs::path& path) {
  struct stat opened{}, named{};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

// The standard stream that `path` names, if any. Reopening /dev/stdout would give a second file position, and the
// output would overwrite what the program prints.
std::optional<int> standard_stream(const fs::path& path) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (is_open_as(stream, path)) return stream;
  }
  return std::nullopt;
}

bool is_pipe_or_device(const fs::path& path) {
  std::error_code absent;
  return fs::is_fifo(path, absent) || fs::is_character_file(path, absent) || fs::is_socket(path, absent);
}

bool is_stream(const fs::path& path) { return is_pipe_or_device(path) || standard_stream(path); }

// The canonical path, so that the file that is checked is the file that is replaced. It is resolved twice, because
// dropping `missing/..` can expose a symbolic link.
fs::path resolve(const fs::path& target) {
  if (target.empty()) throw InputError("the name of the output is empty");
  const fs::path path = fs::weakly_canonical(fs::weakly_canonical(fs::absolute(target)));
  return path.has_filename() ? path : path.parent_path();
}

fs::path hidden_folder(const fs::path& target) {
  return target.parent_path() / fmt::format(".{}.unfinished", target.filename().string());
}

void check_writable(const fs::path& path, const fs::path& shown) {
  if (access(path.c_str(), W_OK) != 0) fail(shown);
}

// `target` is resolved, and `given` is the user's spelling of it.
void check_target(const fs::path& target, const fs::path& given, const OutputKind& kind) {
  const fs::path work = hidden_folder(target) / "work";
  if (!kind.resumes && is_nonempty(work)) {
    throw InputError(fmt::format("will not write {}: {} holds the work of an unfinished compile to that name",
                                 given.string(), hidden_folder(target).string()),
                     "another name, or delete that folder");
  }
  if (!kind.is_folder) {
    if (!given.has_filename() || fs::is_directory(target)) fail(given, EISDIR);
    check_writable(target.parent_path() / ".", given);
  }
  const fs::file_status status = fs::symlink_status(target);
  if (!fs::exists(status)) return;
  if (kind.is_folder && !fs::is_directory(status)) refuse(given, "it is not a folder");
  if (fs::is_symlink(status)) refuse(given, "it is a link that leads nowhere");
  if (!kind.is_folder && !fs::is_regular_file(status)) refuse(given, "it is not an ordinary file");
  if (fs::equivalent(target, ".")) refuse(given, "it is the current folder");
  if (const std::string why = fs::is_empty(target) ? "" : kind.objection(target); !why.empty()) refuse(given, why);

  // A rename ignores the target's permissions, so write protection has to be checked here.
  check_writable(target, given);
  if (!kind.is_folder) return;
  for (const auto& entry : fs::recursive_directory_iterator(target)) {
    if (!entry.is_symlink()) check_writable(entry.path(), entry.path());
  }
}

// Without this, a crash of the machine could leave the new name on files that never reached the disk.
void flush(const fs::path& path, const fs::path& shown) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int cause = descriptor >= 0 && fsync(descriptor) == 0 ? 0 : errno;
  if (descriptor >= 0) close(descriptor);
  if (cause != 0 && cause != EINVAL) fail(shown, cause);
}

}  // namespace

OutputKind file_kind(const std::string& name, const std::function<bool(std::string_view)>& recognises) {
  return {[=](const fs::path& path) {
    return recognises(MappedFile(path).text()) ? "" : fmt::format("it is not {}, or was changed since", name);
  }};
}

bool is_nonempty(const fs::path& path) {
  std::error_code absent;
  return !fs::is_empty(path, absent) && !absent;
}

void check_output(const fs::path& target, const OutputKind& kind) {
  if (kind.is_folder || !is_stream(target)) {
    check_target(resolve(target), target, kind);
  } else if (!standard_stream(target)) {
    check_writable(target, target);
  }
}

void write_output(const fs::path& target, const OutputKind& kind, std::string_view contents) {
  DraftOutput draft(target, kind);
  draft.append(contents);
  draft.publish();
}

bool would_replace(const fs::path& output, const fs::path& other) {
  if (output.empty() || other.empty() || is_pipe_or_device(output) || is_pipe_or_device(other)) return false;
  const fs::path target = resolve(output);
  std::error_code absent;
  for (fs::path path = resolve(other); path.has_relative_path(); path = path.parent_path()) {
    if (path == target || fs::equivalent(path, target, absent)) return true;
  }
  return false;
}

DraftOutput::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

DraftOutput::DraftOutput(const fs::path& target, OutputKind kind) : given_(target), kind_(std::move(kind)) {
  check_output(given_, kind_);
  if (!kind_.is_folder && is_stream(given_)) {
    const std::optional<int> stream = standard_stream(given_);
    file_.number = stream ? fcntl(*stream, F_DUPFD_CLOEXEC, 0) : open(given_.c_str(), O_WRONLY | O_CLOEXEC);
    if (file_.number < 0) fail(given_);
    return;
  }
  target_ = resolve(given_);
  hidden_ = hidden_folder(target_);
  hold_hidden_folder();
  // A kill between the two renames of publish() left the old output here.
  if (fs::exists(hidden_ / "old") && !fs::exists(target_)) fs::rename(hidden_ / "old", target_);
  fs::remove_all(path());
  if (kind_.is_folder) {
    fs::create_directory(path());
    return;
  }
  file_.number = open(path().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file_.number < 0) fail(given_);
}

void DraftOutput::hold_hidden_folder() {
  std::error_code error;
  fs::create_directories(target_.parent_path(), error);
  if (error) fail(given_, error.value());
  if (mkdir(hidden_.c_str(), 0700) != 0 && errno != EEXIST) fail(given_);
  lock_.number = open(hidden_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (lock_.number < 0) fail(hidden_);
  const bool is_held = flock(lock_.number, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (is_held || !is_open_as(lock_.number, hidden_)) {
    throw InputError("another process is writing " + given_.string(), "wait for it, or choose another name");
  }
  // A folder that already existed may be open to other users. The error is ignored: some file systems lack permissions.
  fs::permissions(hidden_, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove, error);
}

DraftOutput::~DraftOutput() {
  if (!is_open_as(lock_.number, hidden_)) return;  // After publish(), a folder of that name is another process's.
  std::error_code ignored;
  fs::remove_all(path(), ignored);
  // fs::remove deletes these folders only if they are empty, which keeps resumable work.
  fs::remove(work_folder(), ignored);
  fs::remove(hidden_, ignored);
}

void DraftOutput::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file_.number, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail(given_);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void DraftOutput::publish() {
  if (hidden_.empty()) return;
  if (kind_.is_folder) {
    for (const auto& entry : fs::recursive_directory_iterator(path())) flush(entry.path(), given_);
  }
  flush(path(), given_);
  check_target(target_, given_, kind_);
  const bool replaces = fs::exists(target_);
  if (replaces) copy_permissions(target_, path());
  if (!replaces || !kind_.is_folder) {
    fs::rename(path(), target_);
  } else if (renameat2(AT_FDCWD, path().c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) != 0) {
    // This file system cannot swap two names atomically, so the old output is moved away first.
    fs::remove_all(hidden_ / "old");
    fs::rename(target_, hidden_ / "old");
    fs::rename(path(), target_);
  }
  fs::remove_all(hidden_);
}

}  // namespace hardwire
