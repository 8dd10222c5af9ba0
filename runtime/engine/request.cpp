#include "runtime/engine/request.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

#include "models/support/error.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

constexpr double kMaxTemperature = 1000;  // Its inverse is still within 1% in the card's fixed point.

void check_ids(std::string_view what, const std::vector<int>& ids, int vocabulary) {
  for (const int id : ids) {
    if (id >= 0 && id < vocabulary) continue;
    throw InputError(fmt::format("{} {} is outside the vocabulary, which runs from 0 to {}", what, id, vocabulary - 1),
                     "use ids from this model's tokenizer");
  }
}

// Saturates. A positive value never rounds to zero, since zero selects greedy decoding.
uint32_t to_fixed_point(double value) {
  const double scaled = std::round(std::ldexp(value, Sampling::kFractionBits));
  return static_cast<uint32_t>(std::clamp<double>(scaled, 1, std::numeric_limits<uint32_t>::max()));
}

}  // namespace

int kv_capacity(const Design& design) {
  constexpr int kLongestInDescriptor = (1 << 24) - 1;
  return std::min({design.arch.longest_context(), design.kv.pages * design.kv.page_tokens, kLongestInDescriptor});
}

void check_lengths(const Design& design, int64_t prompt_tokens, int64_t max_tokens) {
  if (prompt_tokens < 1) throw InputError("the prompt is empty", "give at least one token");
  if (max_tokens < 1)
    throw InputError(fmt::format("{} output tokens were requested, but the minimum is 1", max_tokens));
  const int capacity = kv_capacity(design);
  if (max_tokens > capacity - prompt_tokens) {
    const char* key = design.arch.context_setting();
    throw InputError(fmt::format("{} prompt and {} output tokens do not fit in the KV cache: {} holds {}",
                                 with_commas(prompt_tokens), with_commas(max_tokens), key, with_commas(capacity)),
                     std::string("shorten the request, or compile with a larger ") + key);
  }
}

void stop_at_context(const Design& design, Request& request) {
  const int64_t room = design.model.context_limit() - std::ssize(request.prompt);
  if (room < 1) {
    throw InputError(fmt::format("a prompt of {} tokens leaves no room for a reply: the context of {} is {} tokens",
                                 with_commas(std::ssize(request.prompt)), design.model.name,
                                 with_commas(design.model.max_positions)),
                     "shorten the prompt");
  }
  request.max_tokens = static_cast<int>(std::min<int64_t>(request.max_tokens, room));
}

void check_request(const Design& design, const Request& request) {
  check_lengths(design, std::ssize(request.prompt), request.max_tokens);
  check_ids("prompt token", request.prompt, design.program.vocabulary);
  check_ids("stop id", request.stop_ids, design.program.vocabulary);
  if (request.min_tokens < 0)
    throw InputError(fmt::format("min_tokens is {}, but must be at least 0", request.min_tokens));
  if (std::isnan(request.temperature) || request.temperature < 0 || request.temperature > kMaxTemperature) {
    throw InputError(fmt::format("temperature is {}; it must be from 0 to {}", request.temperature, kMaxTemperature));
  }
  if (std::isnan(request.top_p) || request.top_p <= 0 || request.top_p > 1) {
    throw InputError(fmt::format("top-p is {}; it must be above 0 and at most 1", request.top_p));
  }
  if (const int most = design.arch.sampler.candidates; request.top_k < 0 || request.top_k > most) {
    throw InputError(fmt::format("top-k is {}; it must be from 0 to sampler.candidates, {}", request.top_k, most),
                     "0 takes all the candidates; for more, compile with a larger sampler.candidates");
  }
}

Sampling sampling_of(const Request& request) {
  return {.inverse_temperature = request.temperature == 0 ? 0 : to_fixed_point(1 / request.temperature),
          .top_p = to_fixed_point(request.top_p),
          .top_k = static_cast<uint32_t>(request.top_k),
          .seed = request.seed};
}

}  // namespace hardwire
