#include "models/checkpoint/backoff.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <regex>
#include <thread>

#include "models/support/progress.h"

namespace hardwire {
namespace {

constexpr int kMaxRetries = 5;
constexpr int kLongestStepSeconds = 8;

bool may_pass(const HttpResponse& response) {
  constexpr int kStatuses[] = {408, 429, 500, 502, 503, 504};
  return response.interrupted || std::ranges::count(kStatuses, response.status) > 0;
}

}  // namespace

std::optional<int64_t> requested_wait_s(const HttpResponse& response) {
  const std::string limit = response.header("ratelimit"), after = response.header("retry-after");
  std::smatch match;
  // As in `"api";r=0;t=55`: no requests remain, until 55 seconds from now.
  const std::regex exhausted(R"(;\s{0,9}r\s{0,9}=\s{0,9}0\s{0,9};\s{0,9}t\s{0,9}=\s{0,9}(\d{1,18}))");
  if (response.status == 429 && std::regex_search(limit, match, exhausted)) return std::stoll(match[1]);
  if (std::regex_match(after, std::regex(R"(\d{1,18})"))) return std::stoll(after);
  const time_t date = curl_getdate(after.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return std::max<int64_t>(0, date - std::time(nullptr));
}

std::optional<int64_t> Backoff::next_wait_s(const HttpResponse& response) {
  if (!may_pass(response) || retries_ == kMaxRetries) return std::nullopt;
  const int64_t seconds = requested_wait_s(response).value_or(std::min(1 << retries_, kLongestStepSeconds));
  ++retries_;
  return seconds <= kMaxWaitSeconds ? std::optional(seconds) : std::nullopt;
}

bool Backoff::wait(const HttpResponse& response) {
  const std::optional<int64_t> seconds = next_wait_s(response);
  if (!seconds) return false;
  warn(fmt::format("the hub gave: {}; retry {} of {} is in {} s", response.cause(), retries_, kMaxRetries, *seconds));
  std::this_thread::sleep_for(std::chrono::seconds(*seconds));
  return true;
}

}  // namespace hardwire
