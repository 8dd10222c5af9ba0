#include "runtime/server/scoring.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "models/support/progress.h"

namespace hardwire {
namespace {

constexpr int kTurnTokens = 64;

}  // namespace

// A ticket lock: unlike a mutex, it is granted in first-come order.
class SharedScorer::Turn {
 public:
  explicit Turn(SharedScorer& shared) : shared_(shared) {
    std::unique_lock lock(shared_.mutex_);
    const int64_t mine = shared_.next_turn_++;
    shared_.turn_ended_.wait(lock, [&] { return shared_.current_turn_ == mine; });
  }
  ~Turn() {
    const std::lock_guard lock(shared_.mutex_);
    ++shared_.current_turn_;
    shared_.turn_ended_.notify_all();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  SharedScorer& shared_;
};

int64_t SharedScorer::scored_tokens() const {
  const std::lock_guard lock(mutex_);
  return scored_tokens_;
}

QueryScoring::~QueryScoring() {
  for (auto& [choice, text] : texts_) release(text);
}

std::vector<ReplyDelta> QueryScoring::advance(std::vector<ReplyDelta> deltas) {
  if (!query_.logprobs) return deltas;
  for (ReplyDelta& delta : deltas) {
    Text& text = texts_[delta.choice];
    if (text.tokens.empty()) text.tokens = query_.prompts[delta.choice].request.prompt;
    if (delta.token) text.tokens.push_back(*delta.token);
    text.deltas.push_back(std::move(delta));
  }

  // The query's own texts take turns too.
  const auto can_run = [&](auto& entry) { return !entry.second.deltas.empty() && reserve(entry.second); };
  auto next = std::find_if(texts_.lower_bound(next_choice_), texts_.end(), can_run);
  if (next == texts_.end()) next = std::ranges::find_if(texts_, can_run);
  busy_ = next != texts_.end();
  if (!busy_) return {};
  next_choice_ = next->first + 1;
  Text& text = next->second;
  take_turn(text);

  std::vector<ReplyDelta> ready;
  while (!text.deltas.empty()) {
    ReplyDelta& delta = text.deltas.front();
    if (delta.stats.prompt_tokens + delta.stats.output_tokens > text.scored) break;
    const auto end = text.scores.begin() + (delta.token ? 1 : delta.stats.prompt_tokens);
    delta.scores.assign(std::move_iterator(text.scores.begin()), std::move_iterator(end));
    text.scores.erase(text.scores.begin(), end);
    delta.stats.scoring_s = text.seconds;
    ready.push_back(std::move(delta));
    text.deltas.pop_front();
  }
  if (!ready.empty() && ready.back().finish) {
    release(text);
    texts_.erase(next);
  }
  return ready;
}

// A text that has begun always gets room. Otherwise half-scored texts could fill the budget and deadlock.
bool QueryScoring::reserve(Text& text) {
  const bool begun = text.held > 0;
  if (!begun && open_ == query_.concurrent_prompts) return false;
  const std::lock_guard lock(shared_.mutex_);
  if (!begun && shared_.held_tokens_ >= shared_.max_tokens_) return false;
  if (!begun) ++open_;
  shared_.held_tokens_ += std::ssize(text.tokens) - text.held;
  text.held = static_cast<int>(text.tokens.size());
  return true;
}

void QueryScoring::take_turn(Text& text) {
  const SharedScorer::Turn turn(shared_);
  const Stopwatch watch;
  if (!text.scorer) text.scorer = shared_.scorer_(query_.logprobs.value_or(0), query_.adapter());
  const int count = std::min(kTurnTokens, text.held - text.scored);
  const int first_wanted = query_.echo ? 0 : text.deltas.front().stats.prompt_tokens;
  for (TokenScore& score : text.scorer(std::span(text.tokens).subspan(text.scored, count))) {
    if (text.scored++ >= first_wanted) text.scores.push_back(std::move(score));
  }
  text.seconds += watch.seconds();
  const std::lock_guard lock(shared_.mutex_);
  shared_.scored_tokens_ += count;
}

void QueryScoring::release(Text& text) {
  text.scorer = nullptr;
  if (text.held > 0) --open_;
  const std::lock_guard lock(shared_.mutex_);
  shared_.held_tokens_ -= std::exchange(text.held, 0);
}

}  // namespace hardwire
