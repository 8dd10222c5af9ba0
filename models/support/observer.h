// Lets a front end receive warnings and progress, which otherwise go to standard error.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace hardwire {

// An empty function leaves that kind of message on standard error. A function may be called from a worker thread.
struct Observer {
  std::function<void(std::string_view message)> on_warning;
  std::function<void(std::string_view task, int64_t done, int64_t total)> on_progress;
};

// Routes the whole process's messages to `observer` until the end of the scope.
class ObserverScope {
 public:
  explicit ObserverScope(const Observer& observer);
  ~ObserverScope();
  ObserverScope(const ObserverScope&) = delete;
  ObserverScope& operator=(const ObserverScope&) = delete;

 private:
  const Observer* outer_;
};

// The observer of the innermost scope, or an empty observer outside any scope.
const Observer& current_observer();

}  // namespace hardwire
