#include "models/support/observer.h"

#include <unistd.h>

#include <atomic>

namespace hardwire {
namespace {

std::atomic<const Observer*> installed = nullptr;
std::atomic<pid_t> installing_process = 0;

}  // namespace

ObserverScope::ObserverScope(const Observer& observer) : outer_(installed.exchange(&observer)) {
  installing_process = getpid();
}

ObserverScope::~ObserverScope() { installed = outer_; }

const Observer& current_observer() {
  static const Observer kNone;
  const Observer* observer = installed;
  // A forked sweep worker cannot reach the front end. Its parent collects its warnings from standard error.
  return observer != nullptr && installing_process == getpid() ? *observer : kNone;
}

}  // namespace hardwire
