// When to retry a failed request: after 1, 2, 4, 8 and 8 seconds, as `huggingface_hub` does, or when the server says.
#pragma once

#include <cstdint>
#include <optional>

#include "models/checkpoint/http.h"

namespace hardwire {

// The seconds that a server asks for, with the hub's RateLimit header or with Retry-After.
std::optional<int64_t> requested_wait_s(const HttpResponse& response);

// Counts the retries of one request.
class Backoff {
 public:
  static constexpr int64_t kMaxWaitSeconds = 600;  // Twice the hub's window for its rate limits.

  // Nothing if the request is not worth repeating, has been repeated enough, or would have to wait too long.
  std::optional<int64_t> next_wait_s(const HttpResponse& response);

  // Warns of the next wait, and sleeps for that long. False if the request should not be retried.
  bool wait(const HttpResponse& response);

 private:
  int retries_ = 0;
};

}  // namespace hardwire
