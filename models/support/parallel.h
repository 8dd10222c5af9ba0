// Threads for short, frequent loops.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace hardwire {

// The cores that this process may use, given its affinity mask and its container's CPU quota.
int usable_cores();

// Workers spin briefly between loops before they sleep, so that a loop of some microseconds is worth sharing.
class ThreadPool {
 public:
  // `threads` counts the caller. 0 takes all usable cores.
  explicit ThreadPool(int threads = 0);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return static_cast<int>(workers_.size()) + 1; }

  // Calls body(0) to body(count - 1), each on whichever thread is free, and rethrows the first exception.
  // A call made while the pool is busy, as from a body, runs on the calling thread alone.
  void parallel_for(int64_t count, const std::function<void(int64_t)>& body);

 private:
  void serve();
  void take_items();

  std::vector<std::thread> workers_;
  std::atomic<bool> busy_ = false, stopping_ = false;
  const std::function<void(int64_t)>* body_ = nullptr;
  int64_t count_ = 0;
  std::mutex error_mutex_;
  std::exception_ptr error_;
  alignas(64) std::atomic<uint32_t> loops_ = 0;      // Idle workers wait for this to change.
  alignas(64) std::atomic<int64_t> unclaimed_ = 0;   // Items that no thread has taken; may fall below zero.
  alignas(64) std::atomic<int64_t> unfinished_ = 0;  // The caller waits for items, never for a late worker.
};

}  // namespace hardwire
