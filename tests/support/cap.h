// A cap on memory and processor time, for a test of limits that runs in its own process.
#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <ctime>

namespace hardwire::testing {

#ifdef HARDWIRE_SANITIZED  // A sanitizer reserves terabytes, and is several times slower.
inline constexpr rlim_t kCapBytes = RLIM_INFINITY, kCapSeconds = 600;
#else
inline constexpr rlim_t kCapBytes = rlim_t{2} << 30, kCapSeconds = 60;
#endif

// While it lives, allocating past the cap throws, and computing past it kills the process.
class Cap {
 public:
  Cap()
      : memory_(lower(RLIMIT_DATA, kCapBytes)), time_(lower(RLIMIT_CPU, std::clock() / CLOCKS_PER_SEC + kCapSeconds)) {}
  ~Cap() {
    setrlimit(RLIMIT_DATA, &memory_);
    setrlimit(RLIMIT_CPU, &time_);
  }
  Cap(const Cap&) = delete;
  Cap& operator=(const Cap&) = delete;

 private:
  // Returns the limit as it was.
  static rlimit lower(int resource, rlim_t most) {
    rlimit old{};
    getrlimit(resource, &old);
    const rlimit lowered{std::min(most, old.rlim_cur), old.rlim_max};
    setrlimit(resource, &lowered);
    return old;
  }

  rlimit memory_, time_;
};

}  // namespace hardwire::testing
