// Runs tasks in another process, so that one that crashes or hangs costs only its own record.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "tools/sweep/record.h"

namespace hardwire::sweep {

// An InputError or DoesNotFit becomes a refused record, and any other exception a failed record.
// The task's warnings become the cell `warning`.
using Work = std::function<Record(const std::string& task)>;

inline constexpr const char* kWarningCell = "warning";

// A forked process and a socket to it. It dies with its parent.
class Child {
 public:
  explicit Child(const std::function<void(int socket)>& body);
  ~Child() { wait(); }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  int socket() const { return socket_; }
  void kill() const;
  // Closes the socket, and gives the status of waitpid.
  int wait();

 private:
  pid_t id_ = 0;
  int socket_ = -1;
};

// Two processes: a child that runs the tasks, and a supervisor that replaces the child if it dies or times out. Forking
// after MPI has started is unsafe on some networks, and this way the caller forks again only if a supervisor is killed.
class Worker {
 public:
  explicit Worker(Work work);

  // The text that start() takes.
  static std::string request(const std::string& task, double timeout_s);

  // One task at a time. descriptor() becomes readable when finish() has its encoded record. The descriptor is -1 while
  // idle.
  void start(const std::string& request);
  int descriptor() const { return is_busy_ ? supervisor_->socket() : -1; }
  std::string finish();

 private:
  void replace_supervisor();

  Work work_;
  std::optional<Child> supervisor_;
  bool is_busy_ = false;
};

}  // namespace hardwire::sweep
