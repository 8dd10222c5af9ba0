#include "tools/sweep/worker.h"

#include <fmt/core.h>
#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <sstream>
#include <vector>

#include "models/support/error.h"
#include "models/support/progress.h"
#include "models/support/text.h"

namespace hardwire::sweep {
namespace {

using enum Record::Status;

constexpr int kKeptHeapBytes = 64 << 20;  // Otherwise each task gives its memory back, and the next faults it in again.

[[noreturn]] void cannot_start() {
  throw Error(fmt::format("cannot start a worker: {}", std::strerror(errno)), "fewer --jobs");
}

bool send_message(int socket, const std::string& text) {
  return TEMP_FAILURE_RETRY(send(socket, text.data(), text.size(), MSG_NOSIGNAL)) >= 0;
}

// Empty once the other end has closed.
std::optional<std::string> receive_message(int socket) {
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket, nullptr, 0, MSG_PEEK | MSG_TRUNC));
  if (size <= 0) return std::nullopt;
  std::string text(static_cast<size_t>(size), '\0');
  return recv(socket, text.data(), text.size(), 0) == size ? std::optional(std::move(text)) : std::nullopt;
}

Record attempt(const Work& work, const std::string& task) {
  try {
    return work(task);
  } catch (const InputError& error) {
    return {kRefused, error.what()};
  } catch (const DoesNotFit& error) {
    return {kRefused, error.what()};
  } catch (const std::bad_alloc&) {
    return {kFailed, "out of memory"};
  } catch (const std::exception& error) {
    return {kFailed, error.what()};
  }
}

// The failed record for a child that ended with this waitpid status.
Record ending_of(int status) {
  return {kFailed, WIFSIGNALED(status) ? fmt::format("crashed ({})", strsignal(WTERMSIG(status)))
                                       : fmt::format("ended with status {}", WEXITSTATUS(status))};
}

class Supervisor {
 public:
  Supervisor(const Work& work, int socket) : work_(work), socket_(socket) {}

  void serve() {
    while (const std::optional<std::string> request = receive_message(socket_)) {
      size_t digits = 0;
      const double timeout_s = std::stod(*request, &digits);
      send_message(socket_, run(request->substr(digits + 1), timeout_s));
    }
  }

 private:
  std::string run(const std::string& task, double timeout_s) {
    // A child that was killed while it idled is no fault of this task.
    if (!child_ || !send_message(child_->socket(), task)) {
      child_.emplace([&](int socket) {
        dup2(log_, STDERR_FILENO);
        mallopt(M_TRIM_THRESHOLD, kKeptHeapBytes);
        while (const auto next = receive_message(socket)) send_message(socket, encode(attempt(work_, *next)));
      });
      send_message(child_->socket(), task);
    }
    const bool answered = await_answer(timeout_s);
    if (const auto line = answered ? receive_message(child_->socket()) : std::nullopt) return with_warnings(*line);

    child_->kill();
    const int status = child_->wait();
    child_.reset();
    std::fputs(take_log().c_str(), stderr);  // The child's standard error may show what went wrong.
    if (!answered) return encode({kFailed, fmt::format("no result within {} s", timeout_s)});
    return encode(ending_of(status));
  }

  // The caller sends nothing in mid-task, so its socket becomes readable only if it has closed.
  bool await_answer(double timeout_s) const {
    constexpr double kLongestWaitS = 3600;
    pollfd watched[] = {{child_->socket(), POLLIN, 0}, {socket_, POLLIN, 0}};
    for (const Stopwatch watch; watch.seconds() < timeout_s;) {
      const double wait_s = std::clamp(timeout_s - watch.seconds(), 0.001, kLongestWaitS);
      if (poll(watched, std::size(watched), static_cast<int>(wait_s * 1e3)) > 0) return watched[0].revents != 0;
    }
    return false;
  }

  std::string with_warnings(const std::string& line) const {
    constexpr std::string_view kPrefix = "warning: ";
    std::vector<std::string> warnings;
    std::istringstream log(take_log());
    for (std::string said; std::getline(log, said);) {
      if (said.starts_with(kPrefix)) warnings.push_back(said.substr(kPrefix.size()));
    }
    if (warnings.empty()) return line;
    Record record = decode(line);
    record.cells.emplace_back(kWarningCell, join(warnings, "; "));
    return encode(record);
  }

  std::string take_log() const {
    std::string text(static_cast<size_t>(std::max<off_t>(lseek(log_, 0, SEEK_CUR), 0)), '\0');
    if (pread(log_, text.data(), text.size(), 0) != std::ssize(text)) text.clear();
    lseek(log_, 0, SEEK_SET);
    return text;
  }

  const Work& work_;
  int socket_;
  int log_ = memfd_create("hardwire-worker", 0);  // The child's standard error, with a shared file offset.
  std::optional<Child> child_;
};

}  // namespace

Child::Child(const std::function<void(int socket)>& body) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) cannot_start();
  std::fflush(nullptr);
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) cannot_start();
  close(ends[id_ == 0 ? 0 : 1]);
  socket_ = ends[0];
  if (id_ > 0) return;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    if (getppid() == parent) body(ends[1]);
  } catch (...) {
    _exit(1);  // Unwinding would run the parent's code a second time.
  }
  _exit(0);
}

void Child::kill() const {
  if (id_ > 0) ::kill(id_, SIGKILL);
}

int Child::wait() {
  int status = 0;
  if (id_ == 0) return status;
  shutdown(socket_, SHUT_RDWR);  // close() alone sends no EOF while later children hold copies.
  close(socket_);
  TEMP_FAILURE_RETRY(waitpid(id_, &status, 0));
  id_ = 0;
  return status;
}

Worker::Worker(Work work) : work_(std::move(work)) { replace_supervisor(); }

void Worker::replace_supervisor() {
  supervisor_.emplace([&](int socket) { Supervisor(work_, socket).serve(); });
}

std::string Worker::request(const std::string& task, double timeout_s) { return fmt::format("{} {}", timeout_s, task); }

void Worker::start(const std::string& request) {
  is_busy_ = true;
  if (send_message(descriptor(), request)) return;
  replace_supervisor();  // The supervisor was killed while idle.
  send_message(descriptor(), request);
}

std::string Worker::finish() {
  std::optional<std::string> line = receive_message(descriptor());
  is_busy_ = false;
  if (line) return std::move(*line);
  const Record failure = ending_of(supervisor_->wait());
  replace_supervisor();
  return encode(failure);
}

}  // namespace hardwire::sweep
