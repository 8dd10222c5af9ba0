#include "tests/support/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "models/support/file.h"
#include "tests/support/cap.h"

namespace hardwire::testing {

Process::Process(Words command) {
  std::vector<char*> argv(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (logs_ / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (logs_ / "err").c_str(), O_WRONLY | O_CREAT, 0600);
  const int failure = posix_spawnp(&id_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw std::runtime_error("cannot start " + command[0]);
}

Process::~Process() {
  if (id_ == 0) return;
  ::kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

Outcome Process::wait() {
  int status = 0;
  waitpid(id_, &status, 0);
  id_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_text(logs_ / "out"),
          read_text(logs_ / "err")};
}

Outcome Process::kill() {
  ::kill(id_, SIGKILL);
  return wait();
}

bool is_installed(const std::string& program) {
  return run_program({"sh", "-c", "command -v \"$0\"", program}).status == 0;
}

Words hardwire_command(const Words& arguments, bool use_hub) {
  Words words = {"env", binary_dir() / "bin/hardwire"};
  if (!use_hub || !outside_hub()) words.insert(words.begin() + 1, "HF_HUB_OFFLINE=1");
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

Outcome capped_hardwire(const Words& arguments) {
  Words words = {"prlimit", "--cpu=" + std::to_string(kCapSeconds)};
  if (kCapBytes != RLIM_INFINITY) words.push_back("--data=" + std::to_string(kCapBytes));
  const Words command = hardwire_command(arguments);
  words.insert(words.end(), command.begin(), command.end());
  return run_program(words);
}

}  // namespace hardwire::testing
