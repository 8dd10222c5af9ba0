// hardwire validate
#include "tools/api/validate.h"

#include "tools/cli/command.h"

namespace hardwire {
namespace {

class ValidateCommand : public Command {
 public:
  std::vector<Option> options() override { return {}; }

  api::CommandResult run(bool /*json*/) override { return api::validate(); }
};

}  // namespace

std::unique_ptr<Command> validate_command() { return std::make_unique<ValidateCommand>(); }

}  // namespace hardwire
