// hardwire report
#include "tools/api/report.h"

#include "tools/cli/command.h"
#include "tools/cli/load_options.h"
#include "tools/cli/shared_options.h"

namespace hardwire {
namespace {

class ReportCommand : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> all = {design_argument(options_.design),
                               text("-o,--output", "FILE", options_.output, "The HTML file to write").required(),
                               arch_option(options_.architecture), set_option(options_.architecture),
                               draft_option(options_.architecture)};
    for (Option& option : load_options(options_.load)) all.push_back(std::move(option));
    all.push_back(text("--accuracy", "FILE", options_.accuracy, "What eval --json gave for this chip, to cite"));
    return all;
  }

  api::CommandResult run(bool /*json*/) override { return api::report(options_); }

 private:
  api::ReportOptions options_;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace hardwire
