// hardwire serve
#include "tools/api/serve.h"

#include <fmt/core.h>

#include "tools/cli/command.h"
#include "tools/cli/shared_options.h"
#include "tools/cli/stop_signals.h"
#include "tools/cli/terminal.h"

namespace hardwire {
namespace {

class ServeCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        argument("CHIP", options_.chip, "A chip image with weights and a tokenizer"),
        text("--host", "ADDRESS", options_.host, "The address to listen on (default: 127.0.0.1)"),
        count(api::kPort, options_.port, "The port to listen on; 0 takes any free port (default: 8000)"),
        text("--api-key", "KEY", options_.api_key,
             "The key that clients must send as their bearer token (default: $HARDWIRE_API_KEY)"),
        Option{"--adapter", "NAME=FOLDER", "Load a PEFT adapter, which clients choose as their model; may be repeated",
               Option::Takes::kMany, [this](const std::string& given) { options_.adapters.push_back(given); }},
        threads_option(options_.threads)};
  }

  api::CommandResult run(bool /*json*/) override {
    StopSignals signals;
    options_.stop = signals.token();
    options_.on_request = [](const std::string& line) { tell(line + "\n"); };
    options_.on_listening = [&](const api::Endpoint& endpoint) {
      signals.stop_gracefully("finishing the replies under way; another signal ends them\n");
      for (const auto& [name, load_ms] : endpoint.adapters)
        tell(fmt::format("loaded {} in {:.3g} ms on the simulated link\n", name, load_ms));
      tell("serving " + endpoint.model + " at " + endpoint.url + "\n");
    };
    return api::serve(options_);
  }

 private:
  api::ServeOptions options_;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace hardwire
