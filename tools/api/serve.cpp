#include "tools/api/serve.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>

#include "models/support/error.h"
#include "models/support/progress.h"
#include "runtime/server/server.h"
#include "tools/api/internal.h"
#include "tools/eval/chip_scorer.h"
#include "tools/library/simulated_card.h"

namespace hardwire::api {
namespace {

// A benchmark opens more connections at once than the usual soft limit of 1,024 files allows.
void raise_open_file_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

ServerOptions server_options(const ServeOptions& options) {
  ServerOptions server{.api_key = options.api_key, .log = options.on_request};
  server.host = options.host.value_or(server.host);
  server.port = options.port.value_or(server.port);
  // An empty variable is refused like an empty option: a secret that failed to load must not open the server.
  if (const char* key = std::getenv("HARDWIRE_API_KEY"); key != nullptr && !server.api_key) server.api_key = key;
  return server;
}

// Adds the adapters' names to `server`, and returns their words.
std::vector<std::vector<uint32_t>> open_adapters(const ServeOptions& options, const Image& image,
                                                 ServerOptions& server) {
  std::vector<std::vector<uint32_t>> adapters;
  for (const std::string& given : options.adapters) {
    const size_t equals = given.find('=');
    if (equals == 0 || equals >= given.size() - 1)
      throw InputError(fmt::format("--adapter is {}, and must be NAME=FOLDER", given));
    const std::string name = given.substr(0, equals);
    if (name == image.design.model.name || std::ranges::count(server.adapters, name) > 0)
      throw InputError(fmt::format("--adapter names {}, which is already a model's name", name), "another NAME");
    adapters.push_back(open_adapter(image, given.substr(equals + 1)));
    server.adapters.push_back(name);
    if (const int most = image.design.arch.lora.adapters; std::ssize(options.adapters) > most) {
      throw InputError(
          fmt::format("{} adapters are given, and the chip's lora.adapters is {}", options.adapters.size(), most),
          fmt::format("compile with --set lora.adapters={}", options.adapters.size()));
    }
  }
  return adapters;
}

bool is_loopback(const std::string& host) { return host.starts_with("127.") || host == "localhost" || host == "::1"; }

std::string url_of(const std::string& host, int port) {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return fmt::format("http://{}:{}/v1", is_ipv6 ? "[" + host + "]" : host, port);
}

Result serve_until_stopped(const ServeOptions& options) {
  const int threads = options.threads.value_or(0);
  SimulatedCard card(open_chip(options.chip), threads);
  const Design& design = card.image.design;
  ServerOptions settings = server_options(options);
  const std::vector<std::vector<uint32_t>> adapters = open_adapters(options, card.image, settings);
  std::vector<Endpoint::Adapter> loaded;
  for (int number = 1; number <= std::ssize(adapters); ++number) {
    const BusTime start = card.engine.now();
    card.engine.load_adapter(number, adapters[number - 1]);
    loaded.push_back(
        {settings.adapters[number - 1], std::chrono::duration<double, std::milli>(card.engine.now() - start).count()});
  }
  raise_open_file_limit();
  HttpServer server(card.engine, chip_scorer(design, card.values.rom, threads, adapters), design,
                    card.image.tokenizer_folder(), settings);

  warn_of_random_weights(card.image);
  if (!settings.api_key && !is_loopback(settings.host)) {
    warn("whoever can reach this machine can use the server; a key in HARDWIRE_API_KEY limits that");
  }
  if (options.on_listening) {
    options.on_listening({design.model.name, url_of(settings.host, server.port()), server.port(), loaded});
  }
  const std::stop_callback on_stop(options.stop, [&] { server.stop(); });
  server.run();

  Result result;
  result.add_chip(card.image);
  result.say_only("");
  return result;
}

}  // namespace

CommandResult serve(const ServeOptions& options, const Observer& observer) {
  return guarded(observer, [&] {
    kPort.check(options.port);
    kThreads.check(options.threads);
    return succeeded(serve_until_stopped(options));
  });
}

}  // namespace hardwire::api
