// The check that a card, modelled or RTL, can start a request on KV pages that another request filled.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "runtime/driver/driver.h"

namespace hardwire::testing {

// The card needs values, two slots and four pages.
inline void expect_start_on_shared_pages(Bus& bus, Driver& driver, const Design& design) {
  constexpr int kReplyTokens = 3;
  const Sampling sampling{.inverse_temperature = 1 << 16, .top_p = 1 << 16, .seed = 5};
  struct TimedReply {
    std::vector<uint32_t> tokens;
    BusTime duration{};
  };
  const auto run = [&](int slot, const std::vector<int>& pages, const std::vector<int>& prompt, int start) {
    const BusTime submitted = bus.now();
    driver.generate(slot, pages, prompt, kReplyTokens, {}, sampling, start);
    TimedReply reply{std::vector<uint32_t>(kReplyTokens)};
    for (uint32_t& token : reply.tokens) token = driver.next_completion()->value;
    reply.duration = bus.now() - submitted;
    return reply;
  };

  // Two prompts agree in their first page, and differ in the three tokens after that page.
  const int page_tokens = design.kv.page_tokens;
  std::vector<int> prompt(page_tokens + 3), other_prompt;
  for (int i = 0; i < std::ssize(prompt); ++i) prompt[i] = (7 * i + 3) % design.program.vocabulary;
  other_prompt = prompt;
  for (int i = page_tokens; i < std::ssize(prompt); ++i) other_prompt[i] = i % design.program.vocabulary;

  const TimedReply whole = run(0, {0, 1}, prompt, 0);
  run(0, {2, 1}, other_prompt, 0);
  const TimedReply after_shared_page = run(1, {2, 3}, prompt, page_tokens);
  EXPECT_EQ(after_shared_page.tokens, whole.tokens);
  EXPECT_LT(after_shared_page.duration, whole.duration);

  const TimedReply last_token_only = run(0, {2, 3}, prompt, page_tokens + 2);
  EXPECT_EQ(last_token_only.tokens, whole.tokens);
  EXPECT_LT(last_token_only.duration, after_shared_page.duration);

  EXPECT_NE(run(1, {1, 3}, prompt, page_tokens).tokens, whole.tokens) << "page 1 does not hold the prefix";
}

}  // namespace hardwire::testing
