#include "runtime/server/card_loop.h"

#include <fmt/core.h>

#include <utility>

#include "models/support/progress.h"
#include "runtime/server/stop_strings.h"

namespace hardwire {
namespace {

// The longest that the card runs between looks at the orders. A long prompt gives no token for many times this.
constexpr std::chrono::microseconds kSlice(20);

double seconds(BusTime time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

struct CardLoop::Job {
  Job(const Query& query, const Tokenizer& tokenizer)
      : text(tokenizer, query.chat ? std::span<const int>() : query.request.prompt),
        stops(query.stops),
        so_far{.prompt_tokens = static_cast<int>(query.request.prompt.size())} {}

  // The card's thread has these to itself.
  TextStream text;
  StopStrings stops;
  Ending so_far;
  RequestId id = 0;
  BusTime submitted{};
  Stopwatch wall;

  Piece piece;
  std::condition_variable grown;
};

CardLoop::Ticket::~Ticket() {
  const std::lock_guard lock(loop_.mutex_);
  --loop_.tickets_;
  loop_.orders_.emplace_back([&engine = loop_.engine_, job = job_] { engine.cancel(job->id); });
  loop_.ordered_.notify_one();
}

Piece CardLoop::Ticket::take(std::chrono::milliseconds wait) {
  std::unique_lock lock(loop_.mutex_);
  const auto has_news = [&] { return !job_->piece.text.empty() || job_->piece.ending; };
  if (!job_->grown.wait_for(lock, wait, has_news) && loop_.failure_) {
    throw ApiError(503, *loop_.failure_, "card_failed");
  }
  return std::exchange(job_->piece, {});
}

CardLoop::CardLoop(Engine& engine, Tokenizer tokenizer, int most_tickets)
    : engine_(engine),
      tokenizer_(std::move(tokenizer)),
      most_tickets_(most_tickets),
      opened_(engine.now()),
      totals_{.free_pages = engine.free_pages()} {}

std::shared_ptr<CardLoop::Ticket> CardLoop::start(const Query& query) {
  const auto job = std::make_shared<Job>(query, tokenizer_);
  const std::lock_guard lock(mutex_);
  if (stopping_) throw ApiError(503, "the server is shutting down", "shutting_down");
  if (tickets_ == most_tickets_) {
    throw ApiError(429, fmt::format("{} requests are running or queued, which is the limit", tickets_), "queue_full");
  }
  ++tickets_;
  orders_.emplace_back([this, job, request = query.request] {
    job->submitted = engine_.now();
    job->id = engine_.submit(request, [this, job](const Output& output) { hear(*job, output); });
  });
  ordered_.notify_one();
  return std::make_shared<Ticket>(*this, job);
}

void CardLoop::run() {
  try {
    while (take_orders()) engine_.step(engine_.now() + kSlice);
  } catch (const std::exception& error) {
    std::unique_lock lock(mutex_);
    failure_ = error.what();
    stopping_ = true;
    ordered_.wait(lock, [&] { return tickets_ == 0; });
    throw;
  }
}

// Sleeps while there is nothing to do, and the card's clock stands still. False when it is time to end.
bool CardLoop::take_orders() {
  std::unique_lock lock(mutex_);
  totals_.load = engine_.load();
  totals_.free_pages = engine_.free_pages();
  totals_.simulated_s = seconds(engine_.now() - opened_);
  const auto has_work = [&] { return !orders_.empty() || !engine_.idle(); };
  ordered_.wait(lock, [&] { return has_work() || (stopping_ && tickets_ == 0); });
  const bool goes_on = has_work();
  const auto orders = std::exchange(orders_, {});
  lock.unlock();
  for (const auto& order : orders) order();
  return goes_on;
}

void CardLoop::hear(Job& job, const Output& output) {
  if (job.stops.found()) return;
  if (!output.token) {
    const std::lock_guard lock(mutex_);
    ++totals_.cancelled;
    return;
  }
  Ending& so_far = job.so_far;
  const bool first = ++so_far.output_tokens == 1;
  so_far.simulated.last_token_s = seconds(output.time - job.submitted);
  so_far.wall.last_token_s = job.wall.seconds();
  if (first) {
    for (ReplyTimes* times : {&so_far.simulated, &so_far.wall}) times->first_token_s = times->last_token_s;
  }

  std::string text = output.finish == Finish::kStopId ? "" : job.text.push(*output.token);
  if (output.finish) text += job.text.finish();
  text = job.stops.push(text);
  if (output.finish) text += job.stops.finish();
  if (job.stops.found()) engine_.cancel(job.id);
  so_far.stopped = job.stops.found() || output.finish == Finish::kStopId;

  const std::lock_guard lock(mutex_);
  ++totals_.output_tokens;
  if (first) totals_.prompt_tokens += so_far.prompt_tokens;
  job.piece.text += text;
  if (so_far.stopped || output.finish) {
    job.piece.ending = so_far;
    ++(so_far.stopped ? totals_.stopped : totals_.limited);
    totals_.simulated_first_tokens_s += so_far.simulated.first_token_s;
  }
  job.grown.notify_one();
}

void CardLoop::stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  ordered_.notify_one();
}

bool CardLoop::stopping() const {
  const std::lock_guard lock(mutex_);
  return stopping_;
}

ServedTotals CardLoop::totals() const {
  const std::lock_guard lock(mutex_);
  return totals_;
}

}  // namespace hardwire
