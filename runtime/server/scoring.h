// Adds log-probabilities to replies, on the threads of their connections, so that the card never waits for a score.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/server/query.h"
#include "runtime/server/reply_delta.h"
#include "runtime/server/scorer.h"

namespace hardwire {

// Lets many threads share a scorer. Texts take turns of a few tokens, so a long text barely delays a short text.
class SharedScorer {
 public:
  // A text keeps its keys and values until it ends. A new text waits while the others hold `max_tokens`.
  SharedScorer(Scorer scorer, int64_t max_tokens) : scorer_(std::move(scorer)), max_tokens_(max_tokens) {}

  int64_t scored_tokens() const;

 private:
  friend class QueryScoring;
  class Turn;

  const Scorer scorer_;
  const int64_t max_tokens_;
  mutable std::mutex mutex_;  // Guards the members below.
  std::condition_variable turn_ended_;
  int64_t next_turn_ = 0, current_turn_ = 0, held_tokens_ = 0, scored_tokens_ = 0;
};

// Holds back the deltas of one query's replies until they have their scores.
class QueryScoring {
 public:
  // Both arguments must outlive this object.
  QueryScoring(SharedScorer& shared, const Query& query) : shared_(shared), query_(query) {}
  ~QueryScoring();
  QueryScoring(const QueryScoring&) = delete;
  QueryScoring& operator=(const QueryScoring&) = delete;

  // Queues new deltas, scores for one turn, and returns the deltas that now have scores, in order within each reply.
  std::vector<ReplyDelta> advance(std::vector<ReplyDelta> deltas);

  // Whether the last advance() scored anything. If so, the next call may have work even without new deltas.
  bool busy() const { return busy_; }

 private:
  struct Text {
    std::vector<int> tokens;  // The prompt, and the reply so far.
    std::deque<ReplyDelta> deltas;
    TextScorer scorer;  // Empty until there is room for the text.
    int scored = 0, held = 0;
    std::deque<TokenScore> scores;  // Not yet in a delta.
    double seconds = 0;
  };

  bool reserve(Text& text);
  void take_turn(Text& text);
  void release(Text& text);

  SharedScorer& shared_;
  const Query& query_;
  std::map<int, Text> texts_;  // By choice.
  int open_ = 0, next_choice_ = 0;
  bool busy_ = false;
};

}  // namespace hardwire
