// hardwire sweep
#include "tools/api/sweep.h"

#include "tools/cli/command.h"

namespace hardwire {
namespace {

class SweepCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {argument("FILE", options_.file, "A sweep file, in YAML; docs/explore.md in the manual has examples"),
            text("-o,--output", "FOLDER", options_.output,
                 "The folder for the results. A rerun computes only the missing points")
                .required(),
            count(api::kJobs, options_.jobs, "Worker processes (default: all cores; under MPI, one for each rank)")};
  }

  api::CommandResult run(bool /*json*/) override { return api::sweep(options_); }

 private:
  api::SweepOptions options_;
};

}  // namespace

std::unique_ptr<Command> sweep_command() { return std::make_unique<SweepCommand>(); }

}  // namespace hardwire
