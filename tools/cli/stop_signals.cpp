#include "tools/cli/stop_signals.h"

#include <pthread.h>

#include <cstdlib>

#include "tools/cli/terminal.h"

namespace hardwire {

StopSignals::StopSignals() {
  sigemptyset(&signals_);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&signals_, signal);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  watcher_ = std::jthread([this](const std::stop_token& done) { watch(done); });
}

void StopSignals::watch(const std::stop_token& done) {
  constexpr timespec kPause{.tv_nsec = 100'000'000};
  while (!done.stop_requested()) {
    const int signal = sigtimedwait(&signals_, nullptr, &kPause);
    if (signal < 0) continue;
    const char* message = message_.exchange(nullptr);
    if (message == nullptr) std::_Exit(128 + signal);
    tell(message);
    source_.request_stop();
  }
}

}  // namespace hardwire
