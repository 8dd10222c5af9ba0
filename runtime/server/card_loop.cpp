#include "runtime/server/card_loop.h"

#include <fmt/core.h>

#include <utility>

#include "models/support/progress.h"
#include "models/tokenizer/reply_text.h"

namespace hardwire {
namespace {

// The most simulated time between checks for new commands. Waiting for the next token instead would delay other clients
// for the whole prefill of a long prompt.
constexpr std::chrono::microseconds kSlice(20);

double seconds(BusTime time) { return std::chrono::duration<double>(time).count(); }

ReplyDelta echo_of(const Query& query, int choice) {
  const QueryPrompt& prompt = query.prompts[choice];
  return {.choice = choice, .text = prompt.echo, .stats = {static_cast<int>(prompt.request.prompt.size())}};
}

}  // namespace

struct CardLoop::Job {
  explicit Job(std::shared_ptr<const Query> asked) : query(std::move(asked)) {}

  const std::shared_ptr<const Query> query;

  // Only the card's thread uses these members.
  std::vector<RequestId> ids;  // Of the prompts submitted so far.
  bool dropped = false;
  BusTime submitted{};
  Stopwatch wall;

  std::vector<ReplyDelta> deltas;
  std::condition_variable has_deltas;
};

struct CardLoop::Reply {
  int choice;
  ReplyText text;
  ReplyStats stats;
};

CardLoop::Handle::~Handle() {
  const std::lock_guard lock(loop_.mutex_);
  --loop_.open_handles_;
  loop_.commands_.emplace_back([&engine = loop_.engine_, job = job_] {
    job->dropped = true;
    for (const RequestId id : job->ids) engine.cancel(id);
  });
  loop_.wake_.notify_one();
}

std::vector<ReplyDelta> CardLoop::Handle::take(std::chrono::milliseconds wait) {
  std::unique_lock lock(loop_.mutex_);
  if (!job_->has_deltas.wait_for(lock, wait, [&] { return !job_->deltas.empty(); }) && loop_.failure_) {
    throw ApiError(503, *loop_.failure_, "card_failed");
  }
  return std::exchange(job_->deltas, {});
}

CardLoop::CardLoop(Engine& engine, Tokenizer tokenizer, int max_queries)
    : engine_(engine),
      tokenizer_(std::move(tokenizer)),
      max_queries_(max_queries),
      opened_(engine.now()),
      totals_{.free_pages = engine.free_pages()} {}

std::shared_ptr<CardLoop::Handle> CardLoop::start(const std::shared_ptr<const Query>& query) {
  const auto job = std::make_shared<Job>(query);
  const bool only_echoes = query->prompts.front().request.max_tokens == 0;
  for (int choice = 0; only_echoes && choice < std::ssize(query->prompts); ++choice) {
    job->deltas.emplace_back(echo_of(*query, choice)).finish = FinishReason::kLength;
  }
  const std::lock_guard lock(mutex_);
  if (stopping_) throw ApiError(503, "the server is shutting down", "shutting_down");
  if (open_handles_ == max_queries_) {
    throw ApiError(429, fmt::format("{} requests are running or queued, which is the limit", open_handles_),
                   "queue_full");
  }
  ++open_handles_;
  if (!only_echoes) {
    commands_.emplace_back([this, job] {
      job->submitted = engine_.now();
      for (int i = 0; i < job->query->concurrent_prompts; ++i) submit_next(job);
    });
    wake_.notify_one();
  }
  return std::make_shared<Handle>(*this, job);
}

// When a prompt finishes, the query's next prompt joins the back of the engine's queue, behind other clients.
void CardLoop::submit_next(const std::shared_ptr<Job>& job) {
  const Query& query = *job->query;
  const int choice = static_cast<int>(job->ids.size());
  if (job->dropped || choice == std::ssize(query.prompts)) return;
  const Request& request = query.prompts[choice].request;
  const auto reply = std::make_shared<Reply>(
      Reply{.choice = choice,
            .text = {tokenizer_, query.chat ? std::span<const int>() : request.prompt, query.stops, request.min_tokens},
            .stats = {static_cast<int>(request.prompt.size())}});
  job->ids.push_back(engine_.submit(request, [this, job, reply](const Output& output) {
    on_output(*job, *reply, output);
    if (output.finish) submit_next(job);
  }));
}

void CardLoop::run() {
  try {
    while (run_commands()) engine_.step(engine_.now() + kSlice);
  } catch (const std::exception& error) {
    std::unique_lock lock(mutex_);
    failure_ = error.what();
    stopping_ = true;
    wake_.wait(lock, [&] { return open_handles_ == 0; });
    throw;
  }
}

// Sleeps while there is no work, so the card's clock does not advance. Returns false when run() should end.
bool CardLoop::run_commands() {
  std::unique_lock lock(mutex_);
  totals_.load = engine_.load();
  totals_.free_pages = engine_.free_pages();
  totals_.simulated_s = seconds(engine_.now() - opened_);
  const auto has_work = [&] { return !commands_.empty() || !engine_.idle(); };
  wake_.wait(lock, [&] { return has_work() || (stopping_ && open_handles_ == 0); });
  const bool keeps_running = has_work();
  const auto commands = std::exchange(commands_, {});
  lock.unlock();
  for (const auto& command : commands) command();
  return keeps_running;
}

void CardLoop::on_output(Job& job, Reply& reply, const Output& output) {
  if (reply.text.found_stop_string()) return;
  if (!output.token) {
    const std::lock_guard lock(mutex_);
    ++totals_.cancelled;
    return;
  }
  ReplyStats& stats = reply.stats;
  const bool first = ++stats.output_tokens == 1;
  stats.cached_tokens = output.cached_tokens;
  stats.simulated.last_token_s = seconds(output.time - job.submitted);
  stats.wall.last_token_s = job.wall.seconds();
  if (first) {
    for (ReplyTimes* times : {&stats.simulated, &stats.wall}) times->first_token_s = times->last_token_s;
  }

  ReplyDelta delta{.choice = reply.choice, .token = output.token, .stats = stats};
  const bool is_stop_id = output.finish == Finish::kStopId;
  delta.text = reply.text.push(*output.token, is_stop_id, output.finish.has_value());
  if (output.finish) delta.finish = is_stop_id ? FinishReason::kStop : FinishReason::kLength;
  if (reply.text.found_stop_string()) {
    delta.finish = FinishReason::kStop;
    engine_.cancel(output.request);
  }

  const std::lock_guard lock(mutex_);
  ++totals_.output_tokens;
  if (first) {
    totals_.prompt_tokens += stats.prompt_tokens;
    totals_.cached_tokens += stats.cached_tokens;
  }
  if (delta.finish) {
    ++(delta.finish == FinishReason::kStop ? totals_.stopped : totals_.limited);
    totals_.simulated_first_tokens_s += stats.simulated.first_token_s;
  }
  if (first && job.query->echo) job.deltas.push_back(echo_of(*job.query, reply.choice));
  job.deltas.push_back(std::move(delta));
  job.has_deltas.notify_one();
}

void CardLoop::stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  wake_.notify_one();
}

bool CardLoop::stopping() const {
  const std::lock_guard lock(mutex_);
  return stopping_;
}

CardTotals CardLoop::totals() const {
  const std::lock_guard lock(mutex_);
  return totals_;
}

}  // namespace hardwire
