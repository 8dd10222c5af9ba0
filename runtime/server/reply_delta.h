// A step of the reply to one of a query's prompts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/server/scorer.h"

namespace hardwire {

// From the query's submission.
struct ReplyTimes {
  double first_token_s = 0, last_token_s = 0;
};

// A reply so far.
struct ReplyStats {
  int prompt_tokens = 0, output_tokens = 0;
  ReplyTimes simulated, wall;  // Of the card's work alone.
  double scoring_s = 0;        // On the wall's clock.
};

enum class FinishReason { kStop, kLength };

struct ReplyDelta {
  int choice = 0;            // The index of the prompt.
  std::optional<int> token;  // None for the echo of the prompt.
  std::string text;
  ReplyStats stats;
  std::optional<FinishReason> finish;  // Set in a reply's last piece.
  std::vector<TokenScore> scores;      // If the query asks for them: the token's, or the echoed prompt's.
};

}  // namespace hardwire
