// hardwire sim
#include "tools/api/sim.h"

#include "tools/cli/command.h"
#include "tools/cli/load_options.h"
#include "tools/cli/shared_options.h"

namespace hardwire {
namespace {

class SimCommand : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> all = {design_argument(options_.design), arch_option(options_.architecture),
                               set_option(options_.architecture), draft_option(options_.architecture)};
    for (Option& option : load_options(options_.load)) all.push_back(std::move(option));
    all.push_back(text("--routing", "FILE", options_.routing, "Draw experts as eval --save-routing measured them"));
    all.push_back(timeline_option(options_.timeline));
    return all;
  }

  api::CommandResult run(bool /*json*/) override { return api::sim(options_); }

 private:
  api::SimOptions options_;
};

}  // namespace

std::unique_ptr<Command> sim_command() { return std::make_unique<SimCommand>(); }

}  // namespace hardwire
