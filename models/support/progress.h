// What a long job tells its user, on standard error.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace hardwire {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// A bar with the time left. It is redrawn in place on a terminal, and is a line every ten seconds elsewhere.
// A job that ends within half a second prints nothing.
class Progress {
 public:
  // `done` is work from an earlier run, which says nothing of this run's speed.
  Progress(std::string label, int64_t total, int64_t done = 0);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void advance(int64_t amount = 1);

 private:
  void draw();

  std::string label_;
  int64_t total_;
  int64_t done_before_;
  int64_t done_;
  Stopwatch watch_;
  double next_draw_s_ = 0.5;
  bool drawn_ = false;
};

void warn(std::string_view message);

}  // namespace hardwire
