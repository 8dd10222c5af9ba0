#include "models/support/permissions.h"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>

namespace hardwire {
namespace fs = std::filesystem;
namespace {

// Returns whether `to` now has the same access control list as `from`, which may be none.
bool copy_acl(const fs::path& from, const fs::path& to, const char* name) {
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(from.c_str(), name, acl.data(), acl.size());
  if (size >= 0) return setxattr(to.c_str(), name, acl.data(), size, 0) == 0;
  removexattr(to.c_str(), name);  // `to` may have inherited a list from its folder.
  return true;
}

void copy_one(const fs::path& from, const fs::path& to) {
  struct stat old{};
  if (stat(from.c_str(), &old) != 0) throw fs::filesystem_error("", from, {errno, std::generic_category()});
  const bool same_group = chown(to.c_str(), old.st_uid, old.st_gid) == 0 || chown(to.c_str(), -1, old.st_gid) == 0;
  const bool same_list = copy_acl(from, to, "system.posix_acl_access");
  if (S_ISDIR(old.st_mode)) copy_acl(from, to, "system.posix_acl_default");
  auto mode = static_cast<fs::perms>(old.st_mode) & fs::perms::mask;
  // With another group or list, the group's rights would apply to other people. Limit them to what everyone had.
  if (!same_group || !same_list) mode &= ~fs::perms::group_all | static_cast<fs::perms>((old.st_mode & S_IRWXO) << 3);
  if (fs::status(to).permissions() != mode) fs::permissions(to, mode);
}

}  // namespace

void copy_permissions(const fs::path& from, const fs::path& to) {
  if (fs::is_directory(to)) {
    std::optional<fs::perms> widest;
    for (const auto& entry : fs::recursive_directory_iterator(from)) {
      const fs::file_status status = entry.symlink_status();
      if (fs::is_regular_file(status)) widest = widest.value_or(fs::perms::owner_all) | status.permissions();
    }
    for (const auto& entry : fs::recursive_directory_iterator(to)) {
      const fs::path counterpart = from / entry.path().lexically_relative(to);
      const fs::file_status status = entry.symlink_status();
      if (fs::symlink_status(counterpart).type() == status.type()) {
        copy_one(counterpart, entry.path());
      } else if (widest && fs::is_regular_file(status)) {
        fs::permissions(entry.path(), status.permissions() & *widest);
      }
    }
  }
  copy_one(from, to);
}

}  // namespace hardwire
