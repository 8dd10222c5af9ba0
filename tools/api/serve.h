// hardwire serve: serves a simulated chip over the OpenAI API. docs/serve.md is the manual.
#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "tools/api/command.h"
#include "tools/api/limits.h"

namespace hardwire::api {

inline constexpr CountRange kPort{"--port", 0, 65'535};

struct Endpoint {
  struct Adapter {
    std::string name;
    double load_ms = 0;  // On the card's clock.
  };

  std::string model;  // The name that clients ask for.
  std::string url;    // Such as http://127.0.0.1:8000/v1.
  int port = 0;
  std::vector<Adapter> adapters;
};

struct ServeOptions {
  std::string chip;
  std::optional<std::string> host;     // The default is 127.0.0.1.
  std::optional<int> port;             // kPort. The default is 8000, and 0 takes any free port.
  std::optional<std::string> api_key;  // The default is $HARDWIRE_API_KEY.
  std::optional<int> threads;          // kThreads. The default is all cores.
  std::vector<std::string> adapters;   // NAME=FOLDER, each a PEFT adapter that clients choose as their `model`.

  std::function<void(const Endpoint&)> on_listening;        // Called once, when the port is open.
  std::function<void(const std::string& line)> on_request;  // The access log. Called from one server thread at a time.
  std::stop_token stop;  // Once a stop is requested, the server refuses new requests and finishes those in progress.
};

// Returns when the server has stopped.
CommandResult serve(const ServeOptions& options, const Observer& observer = {});

}  // namespace hardwire::api
