// Turns SIGINT and SIGTERM into a stop request, so that a server can finish its replies before the program ends.
#pragma once

#include <atomic>
#include <csignal>
#include <stop_token>
#include <thread>

namespace hardwire {

class StopSignals {
 public:
  // Construct it before starting any thread: it blocks both signals, and later threads inherit that mask.
  StopSignals();

  // From now on, the first signal prints `message` (a literal) and requests a stop. Before this call, and for any
  // later signal, the program ends at once.
  void stop_gracefully(const char* message) { message_ = message; }

  std::stop_token token() const { return source_.get_token(); }

 private:
  void watch(const std::stop_token& done);

  sigset_t signals_{};
  std::atomic<const char*> message_ = nullptr;
  std::stop_source source_;
  std::jthread watcher_;  // Declared last, so that it is joined before the members that it uses are destroyed.
};

}  // namespace hardwire
