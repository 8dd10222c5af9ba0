// Who may use a file, carried over to the file that replaces it.
#pragma once

#include <filesystem>

namespace hardwire {

// Gives `to` the mode, the access control lists and, as far as this user may, the owner and group of `from`. In a
// folder, each entry takes those of its namesake. A file without one grants others no more than some old file did.
void copy_permissions(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace hardwire
