// The folders in which Verilated builds are kept between runs.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace hardwire {

// hardwire/rtl in $XDG_CACHE_HOME, or else in ~/.cache. It may not exist yet.
std::filesystem::path rtl_cache();

// The folder for a name and a key. If there is none, `fill` makes it under another name while other processes wait.
// If that throws, the next call finds what it left.
std::filesystem::path cached_folder(const std::string& name, const std::vector<std::string>& key,
                                    const std::function<void(const std::filesystem::path&)>& fill);

}  // namespace hardwire
