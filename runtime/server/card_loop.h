// Lets many threads share an engine. One thread runs the card; the others submit queries and receive reply deltas.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "models/tokenizer/tokenizer.h"
#include "runtime/engine/engine.h"
#include "runtime/server/query.h"
#include "runtime/server/reply_delta.h"

namespace hardwire {

struct CardTotals {
  int64_t stopped = 0, limited = 0, cancelled = 0;  // Replies, by how they ended.
  int64_t prompt_tokens = 0, output_tokens = 0, cached_tokens = 0;
  double simulated_s = 0, simulated_first_tokens_s = 0;
  Load load;
  int free_pages = 0;
};

class CardLoop {
  struct Job;
  struct Reply;

 public:
  // Receives a running query's replies. Destroying the handle cancels the query on the card.
  class Handle {
   public:
    Handle(CardLoop& loop, std::shared_ptr<Job> job) : loop_(loop), job_(std::move(job)) {}
    ~Handle();
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;

    // The deltas since the last call, waiting up to `wait` for the first. Throws ApiError if the card has failed.
    std::vector<ReplyDelta> take(std::chrono::milliseconds wait);

   private:
    CardLoop& loop_;
    std::shared_ptr<Job> job_;
  };

  CardLoop(Engine& engine, Tokenizer tokenizer, int max_queries);

  // Throws ApiError if `max_queries` handles are open, or after stop().
  std::shared_ptr<Handle> start(const std::shared_ptr<const Query>& query);

  // Runs the card until stop() has been called and no handle is open. If the card fails, waits for the handles to close
  // and then rethrows the failure.
  void run();
  void stop();

  bool stopping() const;
  CardTotals totals() const;

 private:
  bool run_commands();
  void submit_next(const std::shared_ptr<Job>& job);
  void on_output(Job& job, Reply& reply, const Output& output);

  Engine& engine_;
  const Tokenizer tokenizer_;
  const int max_queries_;
  const BusTime opened_;

  mutable std::mutex mutex_;  // Guards the members below, and each job's deltas.
  std::condition_variable wake_;
  std::vector<std::function<void()>> commands_;  // Waiting to run on the card's thread.
  int open_handles_ = 0;
  bool stopping_ = false;
  std::optional<std::string> failure_;
  CardTotals totals_;
};

}  // namespace hardwire
