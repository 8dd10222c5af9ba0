// The HTTP endpoint on a loopback port, in front of a simulated card with values.
#pragma once

#include <gmock/gmock.h>
#include <httplib.h>

#include <future>
#include <nlohmann/json.hpp>

#include "models/support/file.h"
#include "models/support/json.h"
#include "models/tokenizer/tokenizer.h"
#include "runtime/server/server.h"
#include "sim/execute/executor.h"
#include "sim/system/system.h"
#include "tests/sim/system/timed_llama.h"
#include "tests/support/files.h"
#include "tests/support/local_server.h"
#include "tests/support/tokenizer.h"
#include "tools/eval/chip_scorer.h"

namespace hardwire::testing {

using namespace std::chrono_literals;

inline const std::string kChat = "/v1/chat/completions", kText = "/v1/completions";

struct Response {
  int status = 0;
  std::string body;

  Json json() const { return Json::parse(body); }

  // All but the last, which must be [DONE].
  std::vector<Json> events() const {
    EXPECT_TRUE(body.ends_with("data: [DONE]\n\n")) << body;
    std::vector<Json> events;
    for (size_t at = 0; body.compare(at, 7, "data: {") == 0; at = body.find("\n\n", at) + 2) {
      events.push_back(Json::parse(body.substr(at + 6, body.find("\n\n", at) - at - 6)));
    }
    return events;
  }

  std::string text() const {
    std::string joined;
    for (Json& part : body.starts_with("data: ") ? events() : std::vector<Json>(1, json())) {
      for (const char* path : {"/choices/0/text", "/choices/0/delta/content", "/choices/0/message/content"}) {
        if (part.contains(Json::json_pointer(path))) joined += part[Json::json_pointer(path)].get<std::string>();
      }
    }
    return joined;
  }
};

class Servers : public ::testing::Test {
 protected:
  // ThreadSanitizer cannot see the guards of cpp-httplib's static constants, and reports their first uses as races
  // unless one request has made them all.
  static void SetUpTestSuite() {
    const LocalServer first([](const httplib::Request&, httplib::Response& response) {
      response.set_chunked_content_provider("text/plain", [](size_t, httplib::DataSink& sink) {
        sink.done();
        return true;
      });
    });
    ASSERT_TRUE(httplib::Client(first.url()).Get("/"));
  }

  static Design make_design() {
    Design made = with_lora(timed_llama(300, 32'768));
    made.arch.kv.prefix_cache = true;
    made.model = {.name = "tiny/llama", .max_positions = 65'536};
    return made;
  }
  static void configure_tokenizer(const TempFolder& folder, const Json& patch) {
    Json config = read_json(folder / "tokenizer_config.json");
    config.merge_patch(patch);
    write_file(folder / "tokenizer_config.json", config.dump());
  }
  // It has no EOS, so that a reply runs to its limit.
  static std::filesystem::path with_tokenizer(const TempFolder& folder) {
    write_tiny_tokenizer(folder.path(), 300);
    configure_tokenizer(folder, {{"eos_token", nullptr}});
    return folder.path();
  }

  void start() {
    server.emplace(engine, scorer, design, folder.path(), options);
    running = std::async(std::launch::async, [&] { server->run(); });
  }

  void TearDown() override {
    slow = false;
    if (server) server->stop();
    if (running.valid()) running.get();
  }

  // Before start(): holds a slot, and makes each wave take some milliseconds of wall time for as long as `slow` is set.
  void slow_down() {
    engine.submit({{1}, 1}, [this](const Output&) {
      if (remove) system.remove_card_at({});
      std::this_thread::sleep_for(3ms);
      if (slow) slow_down();
    });
  }

  // Before start(): straight from the engine.
  std::vector<int> tokens_of(const Request& request) {
    std::vector<int> tokens;
    engine.submit(request, [&](const Output& output) { tokens.push_back(*output.token); });
    engine.run();
    return tokens;
  }

  httplib::Client client() const {
    httplib::Client made("127.0.0.1", server->port());
    made.set_read_timeout(60s);
    return made;
  }
  static Response of(const httplib::Result& result) {
    return result ? Response{result->status, result->body} : Response{};
  }
  Response get(const std::string& path, const httplib::Headers& headers = {}) {
    return of(client().Get(path, headers));
  }
  Response post(const std::string& path, const std::string& body, const char* type = "application/json") {
    return of(client().Post(path, body, type));
  }

  Json ask(const std::string& path, const Json& query) { return post(path, query.dump()).json(); }
  std::future<Response> post_aside(const std::string& path, const Json& query) {
    return std::async(std::launch::async, [this, path, body = query.dump()] { return post(path, body); });
  }

  // Hangs up on a stream after some of it.
  void leave_early(const std::string& body, int reads) {
    httplib::Request request;
    request.method = "POST";
    request.path = kText;
    request.body = body;
    request.content_receiver = [&](const char*, size_t, uint64_t, uint64_t) { return --reads > 0; };
    client().send(request);
  }

  int64_t metric(const std::string& name) {
    const std::string text = get("/metrics").body, opening = "\nhardwire_" + name + " ";
    const size_t at = text.find(opening);
    return at == std::string::npos ? -1 : std::stoll(text.substr(at + opening.size()));
  }
  static bool eventually(const std::function<bool()>& holds) {
    for (int tries = 0; tries < 3000; ++tries) {
      if (holds()) return true;
      std::this_thread::sleep_for(10ms);
    }
    return false;
  }
  bool reaches(const std::string& name, int64_t value) {
    return eventually([&] { return metric(name) == value; });
  }

  Design design = make_design();
  const TempFolder folder;
  const Tokenizer tokenizer{with_tokenizer(folder)};
  const Rom rom = seeded_rom(folder / "rom.safetensors", design.program);
  Executor executor{design, rom, 1};
  System system{design, &executor};
  Engine engine{system.bus(), design};
  Scorer scorer = chip_scorer(design, rom, 1);
  ServerOptions options{.port = 0};
  std::atomic<bool> slow = true, remove = false;
  std::optional<HttpServer> server;
  std::future<void> running;
};

}  // namespace hardwire::testing
