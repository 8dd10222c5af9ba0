// No client can lock the others out: not with idle or dripping connections, large bodies or a large batch.
#include <arpa/inet.h>
#include <poll.h>

#include <list>

#include "tests/runtime/server/servers.h"

namespace hardwire::testing {
namespace {

// A connection that sends the opening of a request, and then a byte whenever it is told to.
class SlowClient {
 public:
  SlowClient(int port, const std::string& opening) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    say(opening);
  }
  ~SlowClient() { close(socket_); }
  SlowClient(const SlowClient&) = delete;
  SlowClient& operator=(const SlowClient&) = delete;

  void say(const std::string& text) const { send(socket_, text.data(), text.size(), MSG_NOSIGNAL); }

  // Neither answered nor closed.
  bool is_waiting() const {
    pollfd watched{.fd = socket_, .events = POLLIN};
    return poll(&watched, 1, 0) == 0;
  }

 private:
  int socket_;
};

class ServerSharing : public Servers {
 protected:
  static std::string head(size_t body_bytes) {
    return "POST /v1/completions HTTP/1.1\r\nContent-Length: " + std::to_string(body_bytes) + "\r\n\r\n";
  }

  // Idle, inside the headers, and inside the body, by turns.
  void open_slow_clients(int count) {
    const std::string openings[] = {"", "GET /health HTTP/1.1\r\nFiller: ", head(100'000)};
    for (int i = 0; i < count; ++i) slow_clients.emplace_back(server->port(), openings[i % 3]);
  }
  int64_t waiting() const { return std::ranges::count_if(slow_clients, &SlowClient::is_waiting); }

  // Each asks for a long reply.
  bool admits(int clients) {
    const std::string body = R"({"prompt": "a", "max_tokens": 30000})";
    for (int i = 0; i < clients; ++i) slow_clients.emplace_back(server->port(), head(body.size()) + body);
    return eventually(
        [&] { return metric(R"(requests{state="running"})") + metric(R"(requests{state="queued"})") == clients; });
  }

  void expect_service() {
    EXPECT_EQ(get("/health").status, 200);
    EXPECT_EQ(post(kText, R"({"prompt": "a"})").status, 200);
  }

  void TearDown() override {
    slow_clients.clear();
    Servers::TearDown();
  }

  std::list<SlowClient> slow_clients;
};

// A server that got to the others only by timing slow clients out would leave fewer of them waiting.
TEST_F(ServerSharing, AnswerBehindIdleAndDrippingConnections) {
  options.max_queue = 0;
  start();
  open_slow_clients(250);
  expect_service();
  for (const SlowClient& client : slow_clients) client.say(" ");
  expect_service();
  EXPECT_EQ(waiting(), 250);
  server->stop();
  running.get();
  for (const SlowClient& client : slow_clients) EXPECT_FALSE(client.is_waiting());
}

TEST_F(ServerSharing, DropTheOldestSlowClientsWhenConnectionsRunOutButNoReply) {
  options.max_connections = 20;
  const std::string expected = tokenizer.decode(tokens_of({{1, 2}, 3000}));
  slow_down();
  start();
  auto oldest = post_aside(kText, {{"prompt", {1, 2}}, {"max_tokens", 3000}, {"temperature", 0}, {"stream", true}});
  ASSERT_TRUE(reaches(R"(tokens_total{kind="prompt"})", 2));
  open_slow_clients(100);
  expect_service();
  EXPECT_LT(waiting(), 20);
  EXPECT_FALSE(slow_clients.front().is_waiting());
  EXPECT_TRUE(slow_clients.back().is_waiting());
  slow = false;
  EXPECT_EQ(oldest.get().text(), expected);
}

TEST_F(ServerSharing, DropSlowClientsWhenTheirBodiesFillTheMemory) {
  options.max_body_bytes = kMiB;  // So bodies share 32 MiB.
  start();
  for (int i = 0; i < 50; ++i) slow_clients.emplace_back(server->port(), head(kMiB) + std::string(kMiB - 1, ' '));
  EXPECT_TRUE(eventually([&] { return waiting() <= 34; }));  // The first 64 KiB of each are free.
  EXPECT_EQ(metric(R"(responses_total{code="408"})"), -1);
  expect_service();
}

TEST_F(ServerSharing, KeepConnectionsBeyondTheLongestQueue) {
  options.max_connections = 8;
  start();
  ASSERT_TRUE(admits(6));
  EXPECT_EQ(post(kText, R"({"prompt": "a"})").status, 429);
  EXPECT_EQ(get("/health").status, 200);
}

// `vllm bench serve` sends all its requests at once.
TEST_F(ServerSharing, QueueHundredsOfRequests) {
  start();
  EXPECT_TRUE(admits(300));
}

TEST_F(ServerSharing, LeaveSlotsFreeBesideALargeBatchAndCancelItWhole) {
  slow_down();
  start();
  const std::string batch = Json{{"prompt", std::vector<std::string>(1000, "a")}, {"max_tokens", 5000}}.dump();
  slow_clients.emplace_back(server->port(), head(batch.size()) + batch);
  ASSERT_TRUE(reaches(R"(tokens_total{kind="prompt"})", 4));
  expect_service();
  EXPECT_EQ(metric(R"(replies_total{finish="length"})"), 1);
  slow_clients.clear();
  EXPECT_TRUE(reaches(R"(replies_total{finish="cancelled"})", 2));
  slow = false;
  EXPECT_TRUE(reaches("free_kv_pages", design.kv.pages));
  EXPECT_EQ(metric(R"(tokens_total{kind="prompt"})"), 6);
}

}  // namespace
}  // namespace hardwire::testing
