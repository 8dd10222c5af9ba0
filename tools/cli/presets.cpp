// hardwire presets
#include "tools/api/presets.h"

#include "tools/cli/command.h"

namespace hardwire {
namespace {

class PresetsCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {text("NAME", "", options_.name, "The preset to show: a model, an architecture, a technology or a link")
                .suggesting(api::all_preset_names())};
  }

  api::CommandResult run(bool /*json*/) override { return api::presets(options_); }

 private:
  api::PresetsOptions options_;
};

}  // namespace

std::unique_ptr<Command> presets_command() { return std::make_unique<PresetsCommand>(); }

}  // namespace hardwire
