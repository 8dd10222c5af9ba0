#include "sim/verilated/cache.h"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>

#include "models/support/environment.h"
#include "models/support/error.h"
#include "models/support/hash.h"
#include "models/support/text.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr const char* kHint = "set XDG_CACHE_HOME to a folder that you can write";

fs::path home() {
  if (fs::path folder = environment("HOME"); !folder.empty()) return folder;
  if (const passwd* user = getpwuid(getuid())) return user->pw_dir;
  throw InputError("there is no home folder in which to keep the RTL's builds", kHint);
}

}  // namespace

fs::path rtl_cache() {
  const fs::path chosen = environment("XDG_CACHE_HOME");
  return fs::absolute(chosen.empty() ? home() / ".cache" : chosen) / "hardwire/rtl";
}

fs::path cached_folder(const std::string& name, const std::vector<std::string>& key,
                       const std::function<void(const fs::path&)>& fill) {
  const fs::path cache = rtl_cache();
  fs::path folder = cache / (name + "-" + hash_text(join(key, "\n")));
  std::error_code ignored;
  if (fs::exists(folder, ignored)) return folder;

  const fs::path draft = folder.string() + ".draft";
  std::error_code failure;
  fs::create_directories(draft, failure);
  const std::unique_ptr<FILE, int (*)(FILE*)> lock(std::fopen((draft / "lock").c_str(), "we"), std::fclose);
  if (!failure && (!lock || flock(fileno(lock.get()), LOCK_EX) != 0)) failure = {errno, std::generic_category()};
  if (fs::exists(folder, ignored)) return folder;
  if (failure) {
    throw InputError(fmt::format("cannot keep the RTL's builds in {}: {}", cache.string(), failure.message()), kHint);
  }

  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "Building {} once, in {}\n", name, cache.string());
  fill(draft);
  fs::rename(draft, folder);
  return folder;
}

}  // namespace hardwire
