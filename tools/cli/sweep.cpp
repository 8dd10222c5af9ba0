// hardwire sweep
#include "tools/sweep/sweep.h"

#include <cstdlib>

#include "tools/cli/command.h"

namespace hardwire {
namespace {

constexpr int kMaxJobs = 512;

class SweepCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        argument("FILE", file_, "A sweep file, in YAML; docs/explore.md in the manual has examples"),
        text("-o,--output", "FOLDER", folder_, "For the results. A rerun into it does only what is missing").required(),
        count("--jobs", jobs_, 1, kMaxJobs, "Worker processes (default: all cores; under MPI, one for each rank)")};
  }

  Result run(bool /*json*/) override {
    std::optional<Result> result = sweep::run_sweep(file_, {*folder_, jobs_});
    if (!result) std::exit(0);  // The first rank prints for all.
    return std::move(*result);
  }

 private:
  std::string file_;
  std::optional<std::string> folder_;
  int jobs_ = 0;
};

}  // namespace

std::unique_ptr<Command> sweep_command() { return std::make_unique<SweepCommand>(); }

}  // namespace hardwire
