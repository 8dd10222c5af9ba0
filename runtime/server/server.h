// An OpenAI-compatible HTTP endpoint in front of an engine. docs/serve.md is its manual.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/image/design.h"
#include "runtime/engine/engine.h"
#include "runtime/server/scorer.h"

namespace hardwire {

struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 8000;  // 0 takes any free port.
  std::optional<std::string> api_key;
  size_t max_body_bytes = 4 << 20;
  double max_request_s = 60;                    // The time allowed for a request to arrive.
  int max_connections = 4096;                   // Fewer if the process may not open so many files.
  int max_queue = 2048;                         // Beyond the card's slots. Queries take at most 3/4 of the connections.
  std::function<void(const std::string&)> log;  // A line for each request, from one thread at a time.
  std::vector<std::string> adapters;            // The model names of the engine's adapters, from number 1 on.
};

class HttpServer {
 public:
  // Opens the port, or throws InputError. The engine and the design must outlive the server.
  HttpServer(Engine& engine, Scorer scorer, const Design& design, const std::filesystem::path& tokenizer_folder,
             ServerOptions options);
  ~HttpServer();

  int port() const;

  // Runs the card on the calling thread, until stop(). If the card fails, it tells the clients and throws.
  void run();

  // From any thread: new requests are refused, and run() returns once the others are answered.
  void stop();

 private:
  class Routes;
  std::unique_ptr<Routes> routes_;
};

}  // namespace hardwire
