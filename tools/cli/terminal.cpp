#include "tools/cli/terminal.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "models/support/error.h"

namespace hardwire {
namespace {

char interrupt_message[8192];  // An array, as a signal may come while destructors run.

void report_interrupt(int signal) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, interrupt_message, std::strlen(interrupt_message));
  std::raise(signal);
}

}  // namespace

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Printing to a closed standard output must still fail.
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  throw Error(std::string("cannot write to standard output: ") + std::strerror(errno));
}

void tell(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

std::string with_hint(const std::string& message, const std::string& hint) {
  return message + (hint.empty() ? "" : "\n  try: " + hint) + "\n";
}

void on_interrupt(const std::string& message, const std::string& hint) {
  struct sigaction action = {};
  sigaction(SIGINT, nullptr, &action);
  if (action.sa_handler == SIG_IGN) return;  // As in a shell's background job.
  with_hint("\ninterrupted: " + message, hint).copy(interrupt_message, sizeof interrupt_message - 1);
  action.sa_handler = report_interrupt;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  sigaction(SIGINT, &action, nullptr);
}

}  // namespace hardwire
