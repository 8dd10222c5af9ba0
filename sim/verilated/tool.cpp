#include "sim/verilated/tool.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "models/support/error.h"

namespace hardwire {
namespace {

// A file in memory, for one of a program's streams.
class Capture {
 public:
  Capture() {
    if (descriptor_ < 0) throw Error(fmt::format("cannot make a temporary file: {}", std::strerror(errno)));
  }
  ~Capture() { close(descriptor_); }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  int descriptor() const { return descriptor_; }

  std::string start() const {
    std::string text(4096, '\0');
    text.resize(std::max<ssize_t>(pread(descriptor_, text.data(), text.size(), 0), 0));
    return text;
  }

 private:
  int descriptor_ = memfd_create("hardwire", MFD_CLOEXEC);
};

}  // namespace

std::string run_tool(std::vector<std::string> words, const std::filesystem::path& folder, const std::string& hint) {
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  const Capture out, err;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_adddup2(&actions, out.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.descriptor(), STDERR_FILENO);
  pid_t id = 0;
  const int failure = posix_spawnp(&id, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    const std::string why =
        failure == ENOENT ? "is not on PATH" : fmt::format("cannot start: {}", std::strerror(failure));
    throw InputError(fmt::format("running the RTL needs {}, which {}", words[0], why), kInstallTools);
  }

  int status = -1;
  waitpid(id, &status, 0);
  if (status == 0) return out.start();
  const std::string why = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : err.start();
  // tools/mutate looks for these words.
  throw Error(fmt::format("{} could not build the RTL in {}:\n{}", words[0], folder.string(), why), hint);
}

}  // namespace hardwire
