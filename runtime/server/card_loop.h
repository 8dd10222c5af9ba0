// Lets many threads share an engine. One thread runs the card; the others hand it queries and take back pieces.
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
#include "runtime/server/piece.h"
#include "runtime/server/query.h"

namespace hardwire {

struct ServedTotals {
  int64_t stopped = 0, limited = 0, cancelled = 0;  // Replies.
  int64_t prompt_tokens = 0, output_tokens = 0;
  double simulated_s = 0, simulated_first_tokens_s = 0;
  Load load;
  int free_pages = 0;
};

class CardLoop {
  struct Job;
  struct Reply;

 public:
  // A query's replies on their way. Dropping the ticket cancels them on the card.
  class Ticket {
   public:
    Ticket(CardLoop& loop, std::shared_ptr<Job> job) : loop_(loop), job_(std::move(job)) {}
    ~Ticket();
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;

    // All that has come since the last call, which is nothing after `wait`. Throws ApiError if the card has failed.
    std::vector<Piece> take(std::chrono::milliseconds wait);

   private:
    CardLoop& loop_;
    std::shared_ptr<Job> job_;
  };

  CardLoop(Engine& engine, Tokenizer tokenizer, int most_tickets);

  // Throws ApiError if there are too many tickets, or after stop().
  std::shared_ptr<Ticket> start(const std::shared_ptr<const Query>& query);

  // Runs the card until stop() has been called and no ticket is left. If the card fails, it stops and then throws.
  void run();
  void stop();

  bool stopping() const;
  ServedTotals totals() const;

 private:
  bool take_orders();
  void submit_next(const std::shared_ptr<Job>& job);
  void hear(Job& job, Reply& reply, const Output& output);

  Engine& engine_;
  const Tokenizer tokenizer_;
  const int most_tickets_;
  const BusTime opened_;

  mutable std::mutex mutex_;  // Guards the rest, and each job's pieces.
  std::condition_variable ordered_;
  std::vector<std::function<void()>> orders_;  // For the card's thread.
  int tickets_ = 0;
  bool stopping_ = false;
  std::optional<std::string> failure_;
  ServedTotals totals_;
};

}  // namespace hardwire
