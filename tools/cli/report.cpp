// hardwire report
#include <nlohmann/json.hpp>

#include "models/support/error.h"
#include "models/support/file.h"
#include "tools/cli/design_options.h"
#include "tools/cli/load_options.h"
#include "tools/report/design_page.h"

namespace hardwire {
namespace {

class ReportCommand : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> all = {design_argument(target_),
                               output_file("-o,--output", output_, "The HTML file to write").required(),
                               design_.arch_option(), design_.set_option()};
    for (Option& option : load_.options()) all.push_back(std::move(option));
    return all;
  }

  Result run(bool /*json*/) override {
    const std::filesystem::path path = *output_;
    if (is_regular_file(path) && path.extension() != ".html") {
      throw InputError("-o would replace " + *output_ + ", which is not a web page", "a name that ends in .html");
    }
    load_.check();
    const Image image = design_.open(target_);
    auto [result, served] = load_.run(image);
    write_file(path, design_page(image, load_.workload(), load_.fidelity(), served, result));
    result.json()["report"] = {{"path", *output_}};
    result.say("Wrote", *output_);
    return std::move(result);
  }

 private:
  std::string target_;
  std::optional<std::string> output_;
  DesignOptions design_;
  LoadOptions load_;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace hardwire
