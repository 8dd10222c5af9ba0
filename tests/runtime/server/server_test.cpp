// Connections: their limits, keys, queueing, cancellation and failure.
#include <cstring>

#include "tests/heap/live_bytes.h"
#include "tests/runtime/server/servers.h"
#include "tests/support/cap.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

class ServerLimits : public Servers {
 protected:
  Cap cap;
};

TEST_F(ServerLimits, BoundTheBodyHoweverItIsSent) {
  start();
  const std::string most = std::string(4 * kMiB - 15, ' ') + R"({"prompt": "a"})", huge(6 * kMiB, ' ');
  EXPECT_EQ(post(kText, most, "application/x-www-form-urlencoded").status, 200);  // As curl -d sends it.
  EXPECT_EQ(post(kText, most + " ").json()["error"]["code"], "body_too_large");
  EXPECT_EQ(post(kText, huge).status, 413);
  EXPECT_EQ(post(kText, "{}", "multipart/form-data; boundary=a").status, 400);
  httplib::Client packing = client();
  packing.set_compress(true);
  EXPECT_EQ(of(packing.Post(kText, huge, "application/json")).status, 413);
  const httplib::ContentProviderWithoutLength chunks = [&](size_t, httplib::DataSink& sink) {
    sink.write(huge.data(), huge.size());
    sink.done();
    return true;
  };
  EXPECT_EQ(of(client().Post(kText, chunks, "application/json")).status, 413);
}

TEST_F(ServerLimits, LeaveRoomToReadTheLongestPrompts) {
  start();
  std::string ids = "[";
  while (ids.size() < 4 * kMiB - 20) ids += "1,";
  for (const std::string& prompt : {ids + "1]", '"' + std::string(4 * kMiB - 20, 'a') + '"'}) {
    EXPECT_EQ(post(kText, R"({"prompt": )" + prompt + "}").json()["error"]["code"], "context_length_exceeded");
  }
}

TEST_F(ServerLimits, BoundTheHeadersAndTheFramingOfTheBody) {
  start();
  httplib::Headers headers;
  for (int i = 0; i < 60; ++i) headers.emplace("Filler", std::string(1000, 'a'));
  EXPECT_EQ(get("/health", headers).status, 200);
  headers.emplace("Filler", std::string(6000, 'a'));
  EXPECT_EQ(get("/health", headers).json()["error"]["code"], "headers_too_large");
  EXPECT_EQ(get("/" + std::string(100'000, 'a')).status, 431);
  const std::string line(8192, 'a');
  EXPECT_EQ(get("/health", {{"Filler", line.substr(std::strlen("Filler: \r\n"))}}).status, 200);
  for (const auto& [response, status] :
       {std::pair(get("/health", {{"Filler", line}}), 400), std::pair(get("/" + line), 414)}) {
    EXPECT_EQ(response.status, status);
    EXPECT_THAT(response.body, HasSubstr("a line of over 8192 bytes"));
  }
  const auto in_one_chunk = [&](size_t zeros) {
    const std::string body = std::string(zeros, '0') + "f\r\n" + R"({"prompt": "a"})" + "\r\n0\r\n\r\n";
    return of(client().Post(kText, {{"Transfer-Encoding", "chunked"}}, body, "application/json")).status;
  };
  EXPECT_EQ(in_one_chunk(32 * kMiB - 100), 200);
  EXPECT_EQ(in_one_chunk(32 * kMiB), 413);
}

TEST_F(ServerLimits, GiveUpOnARequestThatDrips) {
  options.max_request_s = 0.5;
  start();
  const httplib::ContentProvider drip = [](size_t, size_t, httplib::DataSink& sink) {
    std::this_thread::sleep_for(5ms);
    return sink.write(" ", 1);
  };
  client().Post(kText, 300, drip, "application/json");
  EXPECT_TRUE(reaches(R"(responses_total{code="408"})", 1));
}

TEST_F(ServerLimits, GiveUpOnARequestThatPauses) {
  start();
  const httplib::ContentProvider pause = [&](size_t, size_t, httplib::DataSink&) {
    EXPECT_TRUE(reaches(R"(responses_total{code="408"})", 1));
    return false;
  };
  client().Post(kText, 1, pause, "application/json");
  EXPECT_EQ(metric(R"(responses_total{code="408"})"), 1);
}

TEST_F(Servers, AskForTheKeyAndLogEachRequestWithoutIt) {
  std::vector<std::string> lines;
  options.api_key = "sesame";
  options.log = [&](const std::string& line) { lines.push_back(line); };
  start();
  EXPECT_EQ(post(kText, R"({"prompt": "a"})").json()["error"]["code"], "invalid_api_key");
  for (const char* wrong : {"Bearer sesam", "Bearer sesameBearer sesame", "Bearer sesamE"}) {
    EXPECT_EQ(get("/v1/models", {{"Authorization", wrong}}).status, 401);
  }
  EXPECT_EQ(get("/v1/models", {{"Authorization", "Bearer sesame"}}).status, 200);
  EXPECT_EQ(get("/health").status, 200);
  server->stop();
  running.get();
  EXPECT_EQ(lines.size(), 6);
  EXPECT_THAT(lines, ::testing::Contains(HasSubstr("127.0.0.1 POST /v1/completions 401")));
  EXPECT_THAT(lines, ::testing::Each(::testing::Not(HasSubstr("sesam"))));
}

TEST_F(Servers, RefuseAPortThatIsInUse) {
  server.emplace(engine, scorer, design, folder.path(), options);
  EXPECT_THAT(refusal([&] { HttpServer(engine, scorer, design, folder.path(), {.port = server->port()}); }),
              HasSubstr("cannot listen on port"));
}

TEST_F(Servers, CancelOnTheCardWhenAClientLeaves) {
  slow_down();
  start();
  leave_early(R"({"prompt": "a", "max_tokens": 30000, "temperature": 8, "stream": true})", 3);
  EXPECT_TRUE(reaches(R"(replies_total{finish="cancelled"})", 1));
  httplib::Client impatient = client();
  impatient.set_read_timeout(100ms);
  EXPECT_FALSE(impatient.Post(kText, R"({"prompt": "a", "max_tokens": 30000})", "application/json"));
  EXPECT_TRUE(reaches(R"(replies_total{finish="cancelled"})", 2));
  slow = false;
  EXPECT_TRUE(reaches("free_kv_pages", design.kv.pages));
}

TEST_F(Servers, AdmitAndCancelWhileALongPromptRuns) {
  start();
  Json query = {{"prompt", std::vector(30'000, 1)}, {"max_tokens", 1}};
  httplib::Client leaving = client();
  auto left = std::async(std::launch::async, [&] { leaving.Post(kText, query.dump(), "application/json"); });
  ASSERT_TRUE(reaches(R"(requests{state="running"})", 1));
  EXPECT_EQ(post(kText, R"({"prompt": [1, 2], "max_tokens": 2})").status, 200);
  leaving.stop();
  left.get();
  EXPECT_TRUE(reaches(R"(replies_total{finish="cancelled"})", 1));
  EXPECT_EQ(metric(R"(tokens_total{kind="prompt"})"), 2);
}

TEST_F(Servers, RefuseWhenTheQueueIsFullAndFinishTheRestWhenStopped) {
  options.max_queue = 2;
  const std::string expected = tokenizer.decode(tokens_of({{1, 2}, 1500}));
  slow_down();
  start();
  const std::string query = R"({"prompt": [1, 2], "max_tokens": 1500, "temperature": 0, "stream": true})";
  std::vector<std::future<Response>> replies(design.arch.host.slots + 2);
  for (auto& reply : replies) reply = std::async(std::launch::async, [&] { return post(kText, query); });
  ASSERT_TRUE(reaches(R"(requests{state="queued"})", 3));  // One is the request that slows the card.
  EXPECT_EQ(post(kText, query).status, 429);
  server->stop();
  EXPECT_EQ(post(kText, query).status, 503);
  EXPECT_EQ(get("/health").status, 503);
  slow = false;
  for (auto& reply : replies) EXPECT_EQ(reply.get().text(), expected);
}

TEST_F(Servers, TellTheirClientsWhenTheCardIsLost) {
  slow_down();
  start();
  const auto ask = [&](const std::string& stream) {
    return post(kText, R"({"prompt": [1], "max_tokens": 10000, "stream": )" + stream + "}");
  };
  auto whole = std::async(std::launch::async, ask, "false"), stream = std::async(std::launch::async, ask, "true");
  ASSERT_TRUE(reaches(R"(tokens_total{kind="prompt"})", 2));
  remove = true;
  EXPECT_EQ(whole.get().status, 503);
  EXPECT_THAT(stream.get().body, ::testing::AllOf(HasSubstr("card_failed"), ::testing::Not(HasSubstr("[DONE]"))));
  EXPECT_THROW(running.get(), CardError);
}

TEST_F(Servers, KeepThirtyTwoClientsApartInFlatMemory) {
  constexpr int kClients = 32, kRounds = 16;
  std::vector<std::string> expected(kClients);
  for (int i = 0; i < kClients; ++i) expected[i] = tokenizer.decode(tokens_of({{i, 7}, 20, {}, 8, 0, 1, uint64_t(i)}));
  EXPECT_EQ(std::set(expected.begin(), expected.end()).size(), kClients);
  // The simulated KV cache takes memory as its pages are first written, the prefix cache as it first keeps them, and
  // how far a client gets before it leaves depends on the machine. So different prompts fill every page first.
  for (int slot = 0; slot < design.arch.host.slots; ++slot) {
    engine.submit({std::vector(design.arch.kv.tokens / design.arch.host.slots - 1, slot), 1}, [](const Output&) {});
  }
  engine.run();
  start();
  const auto heap_after_a_run = [&] {
    std::vector<std::jthread> clients(kClients);
    for (int i = 0; i < kClients; ++i) {
      clients[i] = std::jthread([&, i] {
        const std::string id = std::to_string(i);
        const std::string query = (R"({"prompt": [)" + id).append(R"(, 7], "temperature": 8, "seed": )").append(id);
        for (int round = i; round < i + kRounds; ++round) {
          if (round % 8 == 0) leave_early(query + R"(, "max_tokens": 8000, "stream": true})", 2);
          const char* stream = round % 2 == 0 ? "true" : "false";
          EXPECT_EQ(post(kText, query + R"(, "max_tokens": 20, "stream": )" + stream + "}").text(), expected[i]);
        }
      });
    }
    clients.clear();
    EXPECT_TRUE(reaches("free_kv_pages", design.kv.pages));
    return live_bytes();
  };
  const int64_t warm = heap_after_a_run(), growth = heap_after_a_run() - warm;
  RecordProperty("growth_bytes", std::to_string(growth));
  EXPECT_LT(growth, 64 * kClients * kRounds);
  EXPECT_GT(metric(R"(replies_total{finish="cancelled"})"), kClients * kRounds / 8);  // Half of those who left.
}

}  // namespace
}  // namespace hardwire::testing
