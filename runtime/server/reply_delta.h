// An increment of the reply to one of a query's prompts: a token, or the echo of the prompt.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/server/scorer.h"

namespace hardwire {

// Measured from the query's submission.
struct ReplyTimes {
  double first_token_s = 0, last_token_s = 0;
};

// The token counts and times of a reply so far.
struct ReplyStats {
  int prompt_tokens = 0, output_tokens = 0, cached_tokens = 0;
  ReplyTimes simulated, wall;  // The card's work, without scoring.
  double scoring_s = 0;        // Wall-clock time.
};

enum class FinishReason { kStop, kLength };

struct ReplyDelta {
  int choice = 0;            // The index of the prompt.
  std::optional<int> token;  // None for the echo of the prompt.
  std::string text;
  ReplyStats stats;
  std::optional<FinishReason> finish;  // Set in a reply's last delta.
  std::vector<TokenScore> scores;      // The log-probabilities of the token or of the echoed prompt, if requested.
};

}  // namespace hardwire
