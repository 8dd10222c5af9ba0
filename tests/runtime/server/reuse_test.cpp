// The prefix cache and LoRA adapters, as a client sees them.
#include <gmock/gmock.h>

#include "tests/runtime/server/servers.h"

namespace hardwire::testing {
namespace {

Json query_with(const Json& more = Json::object()) {
  Json query = {{"prompt", std::vector<int>(20, 5)}, {"max_tokens", 12}, {"temperature", 0}};
  query.update(more);
  return query;
}

int cached_in(const Json& reply) { return reply["usage"]["prompt_tokens_details"]["cached_tokens"]; }

TEST_F(Servers, ReportCachedTokensAndKeepSaltsApart) {
  start();
  const Json first = ask(kText, query_with()), second = ask(kText, query_with());
  EXPECT_EQ(cached_in(first), 0);
  EXPECT_EQ(cached_in(second), 16);
  EXPECT_EQ(second["choices"], first["choices"]);
  EXPECT_EQ(cached_in(ask(kText, query_with({{"cache_salt", "a"}}))), 0);
  EXPECT_EQ(cached_in(ask(kText, query_with({{"cache_salt", "b"}}))), 0);
  const Json streamed =
      query_with({{"cache_salt", "a"}, {"stream", true}, {"stream_options", {{"include_usage", true}}}});
  EXPECT_EQ(cached_in(post(kText, streamed.dump()).events().back()), 16);
  EXPECT_EQ(metric("cached_tokens_total"), 32);
  for (const Json& salt : {Json(""), Json(1), Json(std::string(1025, 'x'))})
    EXPECT_EQ(ask(kText, query_with({{"cache_salt", salt}}))["error"]["param"], "cache_salt");
}

TEST_F(Servers, ChooseAnAdapterByModel) {
  const std::vector adapters = {seeded_adapter(design, 1), seeded_adapter(design, 2)};
  for (const int number : {1, 2}) engine.load_adapter(number, adapters[number - 1]);
  scorer = chip_scorer(design, rom, 1, adapters);
  options.adapters = {"one", "two"};
  start();
  std::set<Json> texts;
  for (const char* model : {"tiny/llama", "one", "two"}) {
    const Json reply = ask(kText, query_with({{"model", model}, {"logprobs", 1}}));
    EXPECT_EQ(reply["model"], model);
    EXPECT_EQ(cached_in(reply), 0);
    const Json& scores = reply["choices"][0]["logprobs"];
    texts.insert(scores["tokens"]);
    // A greedy token is the likeliest only under the adapter that made it.
    for (size_t at = 0; at < scores["tokens"].size(); ++at)
      EXPECT_EQ(scores["token_logprobs"][at], scores["top_logprobs"][at].front());
  }
  EXPECT_EQ(texts.size(), 3);
  const Response mistyped = post(kText, query_with({{"model", "three"}}).dump());
  EXPECT_EQ(mistyped.status, 404);
  EXPECT_THAT(mistyped.body, ::testing::HasSubstr("tiny/llama, one, two"));
  EXPECT_EQ(get("/v1/models").json()["data"].size(), 3);
  EXPECT_EQ(get("/v1/models/two").json()["parent"], "tiny/llama");
}

}  // namespace
}  // namespace hardwire::testing
