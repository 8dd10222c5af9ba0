// What a user asks of the card, and the limits that it must keep to.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/image/design.h"
#include "models/isa/sampling.h"

namespace hardwire {

struct Request {
  std::vector<int> prompt;
  int max_tokens = 0;
  std::vector<int> stop_ids;  // The reply ends with one of these. Empty to run to the limit.
  double temperature = 0;     // 0 selects greedy decoding.
  int top_k = 0;              // 0 takes all of the sampler's candidates.
  double top_p = 1;
  uint64_t seed = 0;
  bool hides_limit = false;  // `max_tokens` models where the reply ends, so the scheduler may not use it.
  int min_tokens = 0;        // Among the first so many tokens, a stop id is a token like any other.
  int adapter = 0;           // As given to Engine::load_adapter(), or 0 for the model alone.

  // Requests share cached pages only if they have the same salt and the same adapter.
  std::string cache_salt;
  bool uses_prefix_cache = true;  // False for a simulated request whose text is unknown.
};

// The most prompt and output tokens that one request can have.
int kv_capacity(const Design& design);

// Throws InputError unless a request of this size can run on the design.
void check_lengths(const Design& design, int64_t prompt_tokens, int64_t max_tokens);

// Lowers `max_tokens` so that the reply stops at the end of the context that the model was trained for. Throws
// InputError if the prompt leaves no room in it.
void stop_at_context(const Design& design, Request& request);

// Throws InputError unless the request can run on the design.
void check_request(const Design& design, const Request& request);

// A checked request's sampling settings in the card's fixed point.
Sampling sampling_of(const Request& request);

}  // namespace hardwire
