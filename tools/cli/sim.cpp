// hardwire sim
#include "sim/card/timeline.h"
#include "tools/cli/design_options.h"
#include "tools/cli/load_options.h"

namespace hardwire {
namespace {

class SimCommand : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> all = {design_argument(target_), design_.arch_option(), design_.set_option()};
    for (Option& option : load_.options()) all.push_back(std::move(option));
    all.push_back(timeline_file(timeline_file_));
    return all;
  }

  Result run(bool /*json*/) override {
    load_.check(timeline_file_);
    Timeline timeline;
    Result result = load_.run(design_.open(target_), timeline_file_ ? &timeline : nullptr).result;
    if (timeline_file_) timeline.write(*timeline_file_);
    return result;
  }

 private:
  std::string target_;
  std::optional<std::string> timeline_file_;
  DesignOptions design_;
  LoadOptions load_;
};

}  // namespace

std::unique_ptr<Command> sim_command() { return std::make_unique<SimCommand>(); }

}  // namespace hardwire
