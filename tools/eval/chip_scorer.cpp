#include "tools/eval/chip_scorer.h"

#include <algorithm>
#include <memory>
#include <ranges>
#include <utility>

#include "compiler/quantize/distribution.h"
#include "sim/execute/executor.h"

namespace hardwire {
namespace {

TokenScore score_of(int id, std::span<const float> logits, int best) {
  const double total = log_sum_exp(logits);
  TokenScore score{.id = id, .logprob = logits[id] - total};
  const int vocabulary = static_cast<int>(logits.size());
  std::vector<int> likeliest(std::min(best, vocabulary));
  // Of two equal logits the lower id wins, as in the sampler.
  std::ranges::partial_sort_copy(std::views::iota(0, vocabulary), likeliest,
                                 [&](int a, int b) { return std::pair(-logits[a], a) < std::pair(-logits[b], b); });
  score.best.reserve(likeliest.size());
  for (const int other : likeliest) score.best.push_back({other, logits[other] - total});
  return score;
}

class ChipTextScorer {
 public:
  ChipTextScorer(std::shared_ptr<Executor> executor, int best, int adapter)
      : executor_(std::move(executor)), sequence_(executor_->begin_sequence(adapter)), best_(best) {}

  std::vector<TokenScore> operator()(std::span<const int> tokens) {
    std::vector<TokenScore> scores;
    if (not_run_.empty()) scores.push_back({.id = tokens.front()});
    not_run_.insert(not_run_.end(), tokens.begin(), tokens.end());
    executor_->extend_sequence(*sequence_, std::span(not_run_).first(not_run_.size() - 1),
                               [&](int /*position*/, std::span<const float> logits) {
                                 scores.push_back(score_of(tokens[scores.size()], logits, best_));
                               });
    not_run_ = {tokens.back()};
    return scores;
  }

 private:
  std::shared_ptr<Executor> executor_;
  std::shared_ptr<SequenceState> sequence_;
  int best_;
  std::vector<int> not_run_;  // A token runs only when there is a next one to score.
};

}  // namespace

Scorer chip_scorer(const Design& design, const Rom& rom, int threads, std::span<const std::vector<uint32_t>> adapters) {
  const auto executor = std::make_shared<Executor>(design, rom, threads);
  for (int number = 0; const std::vector<uint32_t>& words : adapters) executor->load_adapter(++number, words);
  return [executor](int best, int adapter) -> TextScorer { return ChipTextScorer(executor, best, adapter); };
}

}  // namespace hardwire
