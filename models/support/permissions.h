// Copies a file's permissions to the file that replaces it.
#pragma once

#include <filesystem>

namespace hardwire {

// Gives `to` the mode, the access control lists and, where this user is allowed to, the owner and group of `from`. In a
// folder, each entry copies from the old entry of the same name. A new file gets no right that every old file lacked.
void copy_permissions(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace hardwire
