// Log-probabilities: their values and shapes, and that scoring keeps nobody else waiting.
#include <cmath>
#include <numeric>

#include "tests/runtime/server/servers.h"

namespace hardwire::testing {
namespace {

class ServerScores : public Servers {
 protected:
  ServerScores() { std::iota(prompt.begin(), prompt.end(), 1); }

  // For each token but the last, the log-probability of every token that could follow it.
  std::vector<std::vector<double>> distributions(const std::vector<int>& text) {
    std::vector<std::vector<double>> rows;
    Executor(design, rom, 1)
        .run_sequence(std::span(text).first(text.size() - 1), [&](int, std::span<const float> logits) {
          double total = 0;
          for (const double logit : logits) total += std::exp(logit);
          for (double& logit : rows.emplace_back(logits.begin(), logits.end())) logit -= std::log(total);
        });
    return rows;
  }

  // Before start(): each turn takes some milliseconds for as long as `slow` is set.
  void slow_down_scoring() {
    scorer = [this, fast = scorer](int best, int adapter) -> TextScorer {
      return [this, text = fast(best, adapter)](std::span<const int> tokens) {
        if (slow) std::this_thread::sleep_for(50ms);
        return text(tokens);
      };
    };
  }

  std::vector<int> prompt = std::vector<int>(150);  // Longer than a turn.
};

TEST_F(ServerScores, ComeFromTheExactLogitsOfTheWholeVocabulary) {
  std::vector<int> text = prompt;
  for (const int token : tokens_of({prompt, 20, {}, 8, 0, 1, 1})) text.push_back(token);
  const auto expected = distributions(text);
  start();
  Json query = {{"prompt", prompt}, {"max_tokens", 20}, {"temperature", 8},
                {"seed", 1},        {"echo", true},     {"logprobs", 20}};
  Json whole = ask(kText, query)["choices"][0]["logprobs"];
  ASSERT_EQ(whole["token_logprobs"].size(), text.size());
  EXPECT_EQ(whole["token_logprobs"][0], nullptr);
  EXPECT_EQ(whole["top_logprobs"][0], nullptr);
  for (size_t i = 1; i < text.size(); ++i) {
    EXPECT_NEAR(whole["token_logprobs"][i], expected[i - 1][text[i]], 1e-5) << i;
    Json& top = whole["top_logprobs"][i];
    EXPECT_NEAR(*std::max_element(top.begin(), top.end()), std::ranges::max(expected[i - 1]), 1e-5) << i;
    EXPECT_TRUE(top.contains(whole["tokens"][i]));
  }
  EXPECT_EQ(whole["tokens"]['A' - 1], "A");
  EXPECT_EQ(whole["text_offset"][149], 149);  // Each byte is one character, if only U+FFFD.

  query["stream"] = true;
  Json joined;
  for (Json& event : post(kText, query.dump()).events()) {
    for (const auto& [key, values] : event["choices"][0]["logprobs"].items()) {
      for (const Json& value : values) joined[key].push_back(value);
    }
  }
  EXPECT_EQ(joined, whole);

  query.merge_patch({{"stream", false}, {"echo", false}, {"logprobs", 0}});
  Json reply = ask(kText, query)["choices"][0]["logprobs"];
  ASSERT_EQ(reply["token_logprobs"].size(), 20);
  EXPECT_EQ(reply["token_logprobs"][0], whole["token_logprobs"][150]);
  EXPECT_EQ(reply["top_logprobs"][0].size(), 1);
}

TEST_F(ServerScores, OfAChatListTheLikeliestTokensWithTheirBytes) {
  std::vector<int> text = {kTinyTurnId, 'A'};
  for (const int token : tokens_of({text, 10, {}, 8, 0, 1, 1})) text.push_back(token);
  auto expected = distributions(text);
  configure_tokenizer(folder, {{"chat_template", "<|turn|>{{ messages[0].content }}"}});
  start();
  Json query = Json::parse(R"({"messages": [{"role": "user", "content": "A"}], "max_tokens": 10, "temperature": 8,
    "seed": 1, "top_logprobs": 20})");
  EXPECT_EQ(ask(kChat, query)["error"]["param"], "top_logprobs");
  query["logprobs"] = true;
  Json content = ask(kChat, query)["choices"][0]["logprobs"]["content"];
  ASSERT_EQ(content.size(), 10);
  for (size_t i = 0; i < 10; ++i) {
    std::vector<double>& row = expected[i + 1];
    const int token = text[i + 2];
    EXPECT_NEAR(content[i]["logprob"], row[token], 1e-5);
    EXPECT_TRUE(token > 255 || content[i]["bytes"] == Json::array({token})) << content[i];
    std::ranges::sort(row, std::greater());
    // More than the 16 candidates that the sampler keeps.
    for (size_t rank = 0; rank < 20; ++rank) EXPECT_NEAR(content[i]["top_logprobs"][rank]["logprob"], row[rank], 1e-5);
  }
  query["stream"] = true;
  std::vector<Json> events = post(kChat, query.dump()).events();
  for (size_t i = 0; i < 10; ++i) EXPECT_EQ(events.at(i + 1)["choices"][0]["logprobs"]["content"][0], content[i]);
}

TEST_F(ServerScores, AreNoPartOfTheSimulatedTime) {
  start();
  Json query = {{"prompt", "Some text"}, {"max_tokens", 0}, {"echo", true}, {"logprobs", 1}};
  Json echoed = ask(kText, query);
  EXPECT_EQ(echoed["choices"][0]["text"], "Some text");
  EXPECT_EQ(echoed["choices"][0]["finish_reason"], "length");
  EXPECT_EQ(echoed["usage"]["completion_tokens"], 0);
  EXPECT_EQ(echoed["timings"].at("simulated"), nullptr);
  EXPECT_GT(echoed["timings"]["scoring_wall_ms"], 0);
  EXPECT_EQ(metric(R"(tokens_total{kind="prompt"})"), 0);
  EXPECT_EQ(metric("scored_tokens_total"), echoed["usage"]["prompt_tokens"]);

  query["max_tokens"] = 5;
  Json scored = ask(kText, query)["timings"];
  query.erase("logprobs");
  query["cache_salt"] = "computed again";
  Json plain = ask(kText, query)["timings"];
  EXPECT_NEAR(scored["simulated"]["total_ms"], plain["simulated"]["total_ms"], 1e-5);
  EXPECT_FALSE(plain.contains("scoring_wall_ms"));
}

TEST_F(ServerScores, OfALargeBatchLetOthersThroughAndEndWithTheirClient) {
  slow_down_scoring();
  start();
  const std::vector prompts(400, std::vector(1000, 1));  // Three times what all texts may hold at once.
  httplib::Client leaving = client();
  const Json batch = {{"prompt", prompts}, {"max_tokens", 0}, {"echo", true}, {"logprobs", 1}};
  auto left = std::async(std::launch::async, [&] { leaving.Post(kText, batch.dump(), "application/json"); });
  ASSERT_TRUE(eventually([&] { return metric("scored_tokens_total") > 0; }));
  EXPECT_EQ(ask(kText, {{"prompt", prompt}, {"logprobs", 1}})["choices"][0]["logprobs"]["tokens"].size(), 16);
  leaving.stop();
  left.get();
  EXPECT_TRUE(reaches(R"(responses_total{code="499"})", 1));
  EXPECT_LT(metric("scored_tokens_total"), 400'000);
}

TEST_F(ServerScores, WaitForRoomWhenTextsOutgrowTheirMemory) {
  design.arch.kv.tokens = 150;  // So four of these texts may be scored at once.
  std::atomic<int> most = 0;
  scorer = [&, fast = scorer, texts = std::make_shared<int>()](int best, int adapter) -> TextScorer {
    most = std::max(most.load(), static_cast<int>(texts.use_count()));
    return [texts, text = fast(best, adapter)](std::span<const int> tokens) { return text(tokens); };
  };
  slow_down_scoring();
  server.emplace(engine, std::exchange(scorer, {}), design, folder.path(), options);
  running = std::async(std::launch::async, [&] { server->run(); });
  std::vector<std::future<Response>> replies(8);
  for (auto& reply : replies) {
    reply = post_aside(kText, {{"prompt", prompt}, {"max_tokens", 0}, {"echo", true}, {"logprobs", 0}});
  }
  for (auto& reply : replies) EXPECT_EQ(reply.get().json()["choices"][0]["logprobs"]["tokens"].size(), 150);
  EXPECT_LE(most, 4);
}

}  // namespace
}  // namespace hardwire::testing
