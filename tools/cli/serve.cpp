// hardwire serve
#include <fmt/core.h>
#include <pthread.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

#include "models/support/progress.h"
#include "runtime/server/server.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/eval/chip_scorer.h"
#include "tools/library/simulated_card.h"

namespace hardwire {
namespace {

// Blocks the signals that ask for an end, in this thread and in all that it starts, so that one can wait for them.
sigset_t block_endings() {
  sigset_t endings;
  sigemptyset(&endings);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&endings, signal);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  return endings;
}

// The first signal lets replies finish, and the second does not.
void watch(const std::stop_token& done, const sigset_t& endings, HttpServer& server) {
  constexpr timespec kPause{.tv_nsec = 100'000'000};
  for (bool stopping = false; !done.stop_requested();) {
    const int signal = sigtimedwait(&endings, nullptr, &kPause);
    if (signal < 0) continue;
    if (std::exchange(stopping, true)) std::_Exit(128 + signal);
    tell("finishing the replies under way; another signal ends them\n");
    server.stop();
  }
}

// The usual soft limit of 1,024 is less than the connections that a benchmark opens at once.
void allow_all_files() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

class ServeCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        argument("CHIP", chip_, "A chip image with weights and a tokenizer"),
        text("--host", "ADDRESS", host_, "Where to listen (default: 127.0.0.1)"),
        count("--port", options_.port, 0, 65'535, "The port to listen on; 0 takes any that is free (default: 8000)"),
        text("--api-key", "KEY", options_.api_key,
             "Clients must send it as their bearer token (default: $HARDWIRE_API_KEY)"),
        threads(threads_)};
  }

  Result run(bool /*json*/) override {
    Image image = open_image(chip_);
    const sigset_t endings = block_endings();
    SimulatedCard card(std::move(image), threads_);
    const Design& design = card.image.design;
    const std::string host = options_.host = host_.value_or(options_.host);
    options_.log = [](const std::string& line) { tell(line + "\n"); };
    // An empty variable is refused like an empty option: a secret that failed to load must not open the server.
    if (const char* key = std::getenv("HARDWIRE_API_KEY"); key != nullptr && !options_.api_key) options_.api_key = key;
    allow_all_files();
    HttpServer server(card.engine, chip_scorer(design, card.rom, threads_), design, card.image.tokenizer_folder(),
                      options_);

    if (card.image.provenance.weights == "random") warn("this chip has RANDOM WEIGHTS, so what it says means nothing");
    if (!options_.api_key && !host.starts_with("127.") && host != "localhost" && host != "::1") {
      warn("whoever can reach this machine can use the server; a key in HARDWIRE_API_KEY limits that");
    }
    const bool ipv6 = host.find(':') != std::string::npos;
    tell(fmt::format("serving {} at http://{}:{}/v1\n", design.model.name, ipv6 ? "[" + host + "]" : host,
                     server.port()));
    const std::jthread watcher([&](const std::stop_token& done) { watch(done, endings, server); });
    server.run();

    Result result;
    result.add_chip(design, card.image.provenance);
    result.say_only("");
    return result;
  }

 private:
  std::string chip_;
  std::optional<std::string> host_;
  int threads_ = 0;
  ServerOptions options_;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace hardwire
