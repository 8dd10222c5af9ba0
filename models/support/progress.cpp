#include "models/support/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "models/support/observer.h"

namespace hardwire {
namespace {

bool on_terminal() { return isatty(STDERR_FILENO) != 0; }

std::string duration_text(double seconds) {
  if (seconds < 90) return fmt::format("{:.0f} s", seconds);
  if (seconds < 90 * 60) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

Progress::Progress(std::string label, int64_t total, int64_t done)
    : label_(std::move(label)), total_(std::max<int64_t>(total, 1)), done_before_(done), done_(done) {}

Progress::~Progress() {
  if (drawn_ && on_terminal()) std::fputs("\n", stderr);
}

void Progress::advance(int64_t amount) {
  const bool finishes = done_ < total_ && done_ + amount >= total_;
  done_ = std::min(done_ + amount, total_);
  if (const auto& report = current_observer().on_progress) return report(label_, done_, total_);
  if (done_ > done_before_ && (watch_.seconds() >= next_draw_s_ || (finishes && drawn_))) draw();
}

void Progress::draw() {
  constexpr int kWidth = 24;
  const double elapsed_s = watch_.seconds();
  const double share = static_cast<double>(done_) / static_cast<double>(total_);
  const double left_s = elapsed_s * static_cast<double>(total_ - done_) / static_cast<double>(done_ - done_before_);
  const std::string time = done_ == total_ ? "took " + duration_text(elapsed_s) : duration_text(left_s) + " left";
  const std::string bar(static_cast<size_t>(share * kWidth), '#');
  const std::string line = fmt::format("{} [{:<{}}] {:3.0f}%, {}", label_, bar, kWidth, 100 * share, time);
  std::fputs((on_terminal() ? "\r" + line + "\033[K" : line + "\n").c_str(), stderr);
  next_draw_s_ = elapsed_s + (on_terminal() ? 0.1 : 10);
  drawn_ = true;
}

// A warning that cannot be written must not end the job.
void warn(std::string_view message) {
  if (const auto& report = current_observer().on_warning) return report(message);
  std::fputs(fmt::format("warning: {}\n", message).c_str(), stderr);
}

}  // namespace hardwire
