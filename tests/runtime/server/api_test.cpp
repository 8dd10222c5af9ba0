// What the server makes of a query, and what it answers.
#include "models/chat/chat_template.h"
#include "tests/runtime/server/servers.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

TEST_F(Servers, GiveTheCardsReplyWholeOrStreamed) {
  const std::vector<int> prompt =
      ChatTemplate(folder.path()).encode({{"system", "be brief"}, {"user", "你好 🌍"}}, tokenizer);
  BusTime took = -engine.now();
  const std::string expected = tokenizer.decode(tokens_of({prompt, 200, {}, 8, 12, 0.99, 5}));
  took += engine.now();
  start();
  const std::string query = R"({"model": "any", "max_completion_tokens": 200, "temperature": 8, "top_k": 12,
    "top_p": 0.99, "seed": 5, "n": 1, "presence_penalty": 0.0, "tools": null, "messages": [
    {"role": "developer", "content": "be brief"},
    {"role": "user", "content": [{"type": "text", "text": "你好 "}, {"type": "text", "text": "\ud83c\udf0d"}]}])";

  const Response whole = post(kChat, query + R"(, "cache_salt": "whole"})");
  ASSERT_EQ(whole.status, 200) << whole.body;
  EXPECT_EQ(whole.text(), expected);
  Json json = whole.json();
  EXPECT_EQ(json["object"], "chat.completion");
  EXPECT_EQ(json["model"], "tiny/llama");
  EXPECT_EQ(json["choices"][0]["finish_reason"], "length");
  EXPECT_EQ(json["usage"]["prompt_tokens"], prompt.size());
  EXPECT_EQ(json["usage"]["total_tokens"], prompt.size() + 200);
  Json& simulated = json["timings"]["simulated"];
  EXPECT_NEAR(simulated["total_ms"], took / 1.0ms, 1e-5);
  EXPECT_NEAR(simulated["ttft_ms"].get<double>() + 0.199 * simulated["tpot_us"].get<double>(), took / 1.0ms, 1e-5);
  EXPECT_GT(json["timings"]["wall"]["total_ms"], json["timings"]["wall"]["ttft_ms"]);

  const Response stream =
      post(kChat, query + R"(, "cache_salt": "stream", "stream": true, "stream_options": {"include_usage": true}})");
  EXPECT_EQ(stream.text(), expected);
  std::vector<Json> events = stream.events();
  EXPECT_EQ(events.front()["choices"][0]["delta"]["role"], "assistant");
  EXPECT_EQ(events[events.size() - 2]["choices"][0]["finish_reason"], "length");
  EXPECT_EQ(events.back()["usage"], json["usage"]);
  EXPECT_EQ(metric(R"(tokens_total{kind="completion"})"), 400);
}

TEST_F(Servers, MarkACharacterThatTheLimitCuts) {
  const std::vector<int> tokens = tokens_of({{1, 2}, 400, {}, 8, 0, 1, 1});
  const auto lead = std::ranges::find_if(tokens, [](int id) { return id >= 0xc2 && id <= 0xf4; });
  ASSERT_NE(lead, tokens.end());
  start();
  Json query = {{"prompt", {1, 2}}, {"max_tokens", lead + 1 - tokens.begin()}, {"temperature", 8}, {"seed", 1}};
  for (const bool stream : {false, true}) {
    query["stream"] = stream;  // Parsing each chunk checks its UTF-8.
    EXPECT_EQ(post(kText, query.dump()).text(), tokenizer.decode({tokens.begin(), lead}) + "\ufffd");
  }
}

TEST_F(Servers, StopAtAStopIdOrAStringThatSpansTokens) {
  const std::vector<int> tokens = tokens_of({{1, 2}, 400, {}, 8, 0, 1, 1});
  const auto is_letter = [](int id) { return id >= 260 || (id < 128 && std::isalnum(id) != 0); };
  const auto pair =
      std::adjacent_find(tokens.begin() + 20, tokens.end(), [&](int a, int b) { return is_letter(a) && is_letter(b); });
  ASSERT_NE(pair, tokens.end());
  const std::string text = tokenizer.decode(tokens), stop = tokenizer.decode({pair, pair + 2});
  design.model.stop_ids = {tokens[10]};
  start();
  const std::string query = R"({"prompt": [1, 2], "max_tokens": 400, "temperature": 8, "seed": 1)";

  const Response by_id = post(kText, query + "}");
  EXPECT_EQ(by_id.text(), tokenizer.decode({tokens.begin(), std::ranges::find(tokens, tokens[10])}));
  EXPECT_EQ(by_id.json()["choices"][0]["finish_reason"], "stop");
  const std::string stopping = query + R"(, "ignore_eos": true, "stop": ["never said", ")" + stop + "\"]";
  const Response by_string = post(kText, stopping + "}");
  EXPECT_EQ(by_string.text(), text.substr(0, text.find(stop)));
  EXPECT_EQ(by_string.json()["choices"][0]["finish_reason"], "stop");
  EXPECT_LE(by_string.json()["usage"]["completion_tokens"], pair + 2 - tokens.begin());
  EXPECT_EQ(post(kText, stopping + R"(, "stream": true})").text(), by_string.text());
  EXPECT_TRUE(reaches("free_kv_pages", design.kv.pages));
}

TEST_F(Servers, TakeOpenAisDefaults) {
  design.model.max_positions = 50;
  start();
  const std::string chat = R"({"messages": [{"role": "user", "content": "hi"}]})";
  EXPECT_EQ(post(kChat, chat).json()["usage"]["total_tokens"], design.model.max_positions);
  EXPECT_EQ(post(kText, R"({"prompt": ["hi"]})").json()["usage"]["completion_tokens"], 16);
  const std::string unseeded = R"({"prompt": "hi", "temperature": 50, "max_tokens": 40})";
  EXPECT_NE(post(kText, unseeded).text(), post(kText, unseeded).text());
  EXPECT_EQ(post(kText, R"({"prompt": "hi", "temperature": 50, "top_p": 0})").text(),
            post(kText, R"({"prompt": "hi", "temperature": 0})").text());
  EXPECT_EQ(get("/v1/models").json()["data"][0], get("/v1/models/tiny/llama").json());
}

TEST_F(Servers, NameTheParameterThatIsOutOfRange) {
  start();
  const std::pair<std::string, Json> faults[] = {{"temperature", -1},
                                                 {"temperature", 1001},
                                                 {"top_p", -0.1},
                                                 {"top_p", 1.1},
                                                 {"top_k", 17},
                                                 {"max_completion_tokens", 0},
                                                 {"prompt", Json::array({300})},
                                                 {"prompt", Json::array()}};
  for (const auto& [param, value] : faults) {
    Json query = {{"prompt", "a"}};
    query[param] = value;
    EXPECT_EQ(post(kText, query.dump()).json()["error"]["param"], param) << query;
  }
  std::string messages = R"({"role":"user","content":""})";
  for (int i = 0; i < 16; ++i) messages += "," + messages;
  Json error = post(kChat, R"({"messages": [{"role":"user","content":""},)" + messages + "]}").json()["error"];
  EXPECT_EQ(error["param"], "messages");
  EXPECT_EQ(error["message"], "the conversation has 65,537 messages, and the limit is 65,536");
}

TEST_F(Servers, RefuseMalformedRequestsByNameAndDisturbNoOther) {
  const std::string expected = tokenizer.decode(tokens_of({{1, 2}, 3000}));
  slow_down();
  start();
  auto other = std::async(std::launch::async,
                          [&] { return post(kText, R"({"prompt": [1, 2], "max_tokens": 3000, "temperature": 0})"); });
  ASSERT_TRUE(reaches(R"(tokens_total{kind="prompt"})", 2));
  const auto refused = [&](const std::string& path, const std::string& body, const std::string& reason) {
    const Response response = post(path, body);
    ASSERT_EQ(response.status, 400) << reason;
    EXPECT_EQ(response.json()["error"]["type"], "invalid_request_error");
    EXPECT_THAT(response.json()["error"]["message"].get<std::string>(), HasSubstr(reason));
  };
  for (const char* body : {"", "{", "{\"prompt\": \"\xff\"}", R"({"prompt": "\ud83c"})", R"({"seed": 1e999})"}) {
    refused(kText, body, "not valid JSON");
  }
  refused(kText, "[]", "the body is an array");
  refused(kText, "{}", "prompt is missing");
  refused(kText, R"({"prompt": []})", "prompt is empty");
  refused(kText, R"({"prompt": [300]})", "outside the vocabulary");
  refused(kText, R"({"prompt": [1, "a"]})", "prompt is \"a\"");
  refused(kText, R"({"prompt": ["a", 1]})", "prompt is 1");
  refused(kText, R"({"prompt": ["a", []]})", "prompt is empty");
  refused(kText, Json{{"prompt", std::vector<std::string>(1025, "a")}}.dump(), "at most 1024 prompts");
  const std::string nest = std::string(100'000, '[') + std::string(100'000, ']');
  const std::pair<std::string, std::string> extras[] = {
      {R"("n": 2)", "n is not supported"},
      {R"("logprobs": 21)", "from 0 to 20"},
      {R"("min_tokens": 17)", "at most the reply's limit, 16"},
      {R"("top_k": -2)", "top_k is -2"},
      {R"("chat_template_kwargs": {"a": 1})", "chat_template_kwargs is not supported"},
      {R"("frequency_penalty": 0.5)", "frequency_penalty is not supported"},
      {R"("response_format": {"type": "json_object"})", "response_format is not supported"},
      {R"("min_p": 0.1)", "min_p is not supported"},
      {R"("tools": [{}])", "tools is not supported"},
      {R"("metadata": )" + nest, "the body nests more than 100 levels"},
      {R"("stop": [[]])", "stop is an array"},
      {R"("stop": )" + Json(std::vector<std::string>(17, "a")).dump(), "at most 16 strings"},
      {R"("stop": ")" + std::string(1025, 'a') + '"', "at most 1024 bytes"},
      {R"("stream": "yes")", "true or false"},
      {R"("max_tokens": 0)", "max_tokens is 0"},
      {R"("max_tokens": 1.5)", "max_tokens is 1.5"},
      {R"("max_tokens": 4294967297)", "max_tokens is 4294967297"},
      {R"("max_tokens": 2147483647)", "do not fit in the KV cache"},
      {R"("max_tokens": 1, "max_completion_tokens": 2)", "differ"},
      {R"("temperature": -1)", "temperature is -1"},
      {R"("top_k": 17)", "sampler.candidates"},
      {R"("seed": 0.5)", "seed is 0.5"}};
  for (const auto& [extra, reason] : extras) refused(kText, R"({"prompt": "a", )" + extra + "}", reason);
  const std::pair<std::string, std::string> messages[] = {
      {"", "at least one message"},
      {"1", "messages[0] is 1"},
      {R"({"role": "user"})", "messages[0].content is missing"},
      {R"({"role": "end", "content": "a"})", "role is \"end\""},
      {R"({"role": "user", "content": "a", "name": 1})", "messages[0].name is 1"},
      {R"({"role": "user", "content": [{"type": "image_url"}]})", "content[0].type is \"image_url\""}};
  for (const auto& [message, reason] : messages) refused(kChat, R"({"messages": [)" + message + "]}", reason);
  EXPECT_EQ(get("/v1/embeddings").json()["error"]["code"], "not_found");
  EXPECT_EQ(get(kChat).status, 405);
  EXPECT_EQ(post("/health", "{}").status, 405);
  EXPECT_EQ(metric(R"(replies_total{finish="length"})"), 0);
  slow = false;
  EXPECT_EQ(other.get().text(), expected);
}

}  // namespace
}  // namespace hardwire::testing
