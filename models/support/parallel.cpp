#include "models/support/parallel.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <utility>

#include "models/support/integers.h"

namespace hardwire {
namespace {

// Polls for a short while, giving way to any other thread that wants the core.
template <typename Condition>
bool spin_until(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

int usable_cores() {
  cpu_set_t allowed;
  int64_t cores = std::thread::hardware_concurrency();
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
  int64_t quota = 0, period = 0;
  if (std::ifstream limit("/sys/fs/cgroup/cpu.max"); limit >> quota >> period && period > 0) {
    cores = std::min(cores, ceil_div(quota, period));
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

ThreadPool::ThreadPool(int threads) {
  if (threads <= 0) threads = usable_cores();
  for (int i = 1; i < threads; ++i) workers_.emplace_back([this] { serve(); });
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++loops_;
  loops_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::parallel_for(int64_t count, const std::function<void(int64_t)>& body) {
  if (count <= 1 || workers_.empty() || busy_.exchange(true)) {
    for (int64_t item = 0; item < count; ++item) body(item);
    return;
  }
  body_ = &body;
  count_ = count;
  unfinished_ = count;
  unclaimed_ = count;
  ++loops_;
  loops_.notify_all();
  take_items();
  if (!spin_until([&] { return unfinished_ == 0; })) {
    while (const int64_t left = unfinished_) unfinished_.wait(left);
  }
  const std::exception_ptr error = std::exchange(error_, nullptr);
  busy_ = false;
  if (error) std::rethrow_exception(error);
}

void ThreadPool::serve() {
  for (uint32_t seen = 0; !stopping_;) {
    if (!spin_until([&] { return loops_ != seen; })) loops_.wait(seen);
    seen = loops_;
    take_items();
  }
}

void ThreadPool::take_items() {
  // parallel_for cannot return while an item is claimed, so body_ and count_ may be read only after claiming one.
  for (int64_t left = unclaimed_--; left > 0; left = unclaimed_--) {
    try {
      (*body_)(count_ - left);
    } catch (...) {
      const std::lock_guard lock(error_mutex_);
      if (!error_) error_ = std::current_exception();
    }
    if (--unfinished_ == 0) unfinished_.notify_one();
  }
}

}  // namespace hardwire
