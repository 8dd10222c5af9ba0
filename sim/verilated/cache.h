// The folders in which Verilated builds are kept between runs.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace hardwire {

// hardwire/rtl in $XDG_CACHE_HOME, or else in ~/.cache. It may not exist yet.
std::filesystem::path rtl_cache();

// The folder for a name and a key. If it is missing, `fill` builds it in a draft folder while other processes wait.
// If `fill` throws, the next call's `fill` gets the same draft, with whatever was left there.
std::filesystem::path cached_folder(const std::string& name, const std::vector<std::string>& key,
                                    const std::function<void(const std::filesystem::path&)>& fill);

}  // namespace hardwire
