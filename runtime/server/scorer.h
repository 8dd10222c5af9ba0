// Where a server gets log-probabilities. The card cannot give them: its sampler keeps only the best candidates.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace hardwire {

struct Logprob {
  int id = 0;
  double value = 0;  // In nats, over the whole vocabulary, before temperature.
};

struct TokenScore {
  int id = 0;
  std::optional<double> logprob;  // None for a text's first token, which nothing predicts.
  std::vector<Logprob> best;      // The likeliest tokens in its place, the likeliest first.
};

// Takes the next tokens of one text, at least one, and gives a score for each.
using TextScorer = std::function<std::vector<TokenScore>(std::span<const int> tokens)>;

// Begins a text whose scores are to list `best` tokens, under a Request::adapter. One thread at a time calls it and all
// its TextScorers.
using Scorer = std::function<TextScorer(int best, int adapter)>;

}  // namespace hardwire
